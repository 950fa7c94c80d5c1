#!/bin/sh
# Packs the output of `cargo lambda build --release`. `make dist` runs it from the project's root.
set -eu

built=$1
name=atf-$("$built/atf/bootstrap" --version | cut -d ' ' -f 2)-linux-$(uname -m)
folder=dist/$name

rm -rf dist
mkdir -p "$folder/bin" "$folder/infra/sandbox"
cp -R LICENSE Makefile README.md docs examples statemachines "$folder"
cp -R infra/config "$folder/infra"
cp -R infra/sandbox/emulator infra/sandbox/requirements.txt "$folder/infra/sandbox"
for program in atf atf-sandbox; do
  cp "$built/$program/bootstrap" "$folder/bin/$program"
done

# SAM takes a folder for each function. The sandbox looks for the same programs in bin/.
sed -n 's/.*BuildProperties: {Binary: \([^}]*\)}.*/\1/p' template.yaml | while read -r function; do
  mkdir -p "$folder/functions/$function"
  cp "$built/$function/bootstrap" "$folder/functions/$function"
  ln -s "../functions/$function/bootstrap" "$folder/bin/$function"
done

# Each function gets its ready package in place of the workspace and a way to build it.
sed -e '/# One workspace for every binary/d' -e '/^    CodeUri: \.$/d' \
  -e 's/BuildMethod: [a-z-]*, //' -e '/^ *BuildMethod:/d' \
  -e '/BuildProperties:/{N;s|{Binary: \([^}]*\)}}*\n    Properties:|&\n      CodeUri: functions/\1|;}' \
  template.yaml >"$folder/template.yaml"

# The functions share most of their code, and xz's window is wide enough to find it again.
echo "Compressing. It takes about a minute." >&2
tar --create --sort name --file "$folder.tar" --directory dist --owner 0 --group 0 "$name"
rm -r "$folder"
gzip --keep "$folder.tar"
xz --x86 --lzma2=preset=1,dict=64MiB "$folder.tar"
du -h "$folder".tar.*
