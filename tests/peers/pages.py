"""The code blocks of the manual's pages, and a shell in which to follow them."""

import re
import subprocess
from dataclasses import dataclass

from sandbox import ROOT

TIMEOUT_SECONDS = 180
# Runs the first argument, and writes the exported variables to the file that the second names.
RUN_AND_SAVE = 'set -euo pipefail; saved=$2; eval "$1"; env -0 >"$saved"'


def fenced(page):
    """Each code block of a page in docs/, as its language and its text."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```$", text, re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for its_language, text in fenced(page) if its_language == language]


@dataclass
class Step:
    commands: str
    output: str = ""


def steps(page, replacements, not_run):
    """Each `sh` block but those in `not_run`, with the `text` block after it as its output."""
    for commands in not_run:
        assert commands in blocks(page, "sh"), f"{page} no longer has this block:\n{commands}"
    found = []
    for language, text in fenced(page):
        for old, new in replacements.items():
            text = text.replace(old, new)
        if language == "sh":
            found.append(Step(text))
        elif language == "text":
            found[-1].output += text
        else:
            assert language in ("python", "toml", "json"), f"{page}: is this `sh`?\n{text}"
    return [step for step in found if step.commands not in not_run]


def assert_shows(printed, expected):
    """Each expected line is printed, in that order. `…` is any text, and spacing may differ."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for wanted in expected.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(wanted.split()).split("…")))
        is_shown = pattern == ".*" or any(re.fullmatch(pattern, line) for line in lines)
        assert is_shown, f"the page has\n{wanted}\nbut the output is\n{printed}"


class Shell:
    """A reader's terminal. It keeps exported variables, and any command that fails is an error."""

    def __init__(self, folder, variables):
        self.folder = folder
        self.variables = variables

    def run(self, commands, typed=""):
        saved = self.folder / ".variables"
        done = subprocess.run(
            ["bash", "-c", RUN_AND_SAVE, "bash", commands, saved],
            cwd=self.folder,
            env=self.variables,
            input=typed,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0, commands + done.stdout + done.stderr
        self.variables = dict(it.split("=", 1) for it in saved.read_text().split("\0") if it)
        return done.stdout
