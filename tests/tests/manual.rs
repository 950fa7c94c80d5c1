//! The manual and the pages beside the tests link to each other, and name tests as their evidence.
//! Neither the links nor the names may go stale.
#![cfg(test)]

use atf_tests::root;
use std::fs;
use std::path::{Path, PathBuf};

fn files(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let find = |path: PathBuf| match path.extension() {
        None if path.is_dir() && !path.ends_with("node_modules") => files(&path, extensions),
        Some(found) if extensions.iter().any(|wanted| found == *wanted) => vec![path],
        _ => Vec::new(),
    };
    entries.flat_map(find).collect()
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = ["docs", "tests"]
        .into_iter()
        .flat_map(|folder| files(&root().join(folder), &["md"]))
        .chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

#[test]
fn every_test_that_a_page_names_exists() {
    let sources = ["shared", "functions", "tests"]
        .iter()
        .flat_map(|folder| files(&root().join(folder), &["rs", "py"]));
    let code: String = sources
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    let is_test = |word: &&str| {
        word.matches('_').count() > 3
            && word
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    };
    let mut named = 0;
    for (path, page) in pages() {
        for name in page.split('`').filter(is_test) {
            assert!(code.contains(&format!(" {name}(")), "{name} in {path:?}");
            named += 1;
        }
    }
    assert!(named > 100);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, page) in pages() {
        let links = page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.parent().unwrap().join(file)
            };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{link} in {path:?}"
            );
        }
    }
}
