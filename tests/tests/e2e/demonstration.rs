//! `make demo`, as the README quotes it.

use atf_tests::{root, sandbox::program};
use std::process::Command;

#[test]
fn the_readmes_lines_are_the_demonstrations_own_and_in_its_order() {
    let run = Command::new(program("atf-sandbox"))
        .arg("demo")
        .current_dir(root())
        .output()
        .unwrap();
    let shown = String::from_utf8(run.stdout).unwrap();
    assert!(
        run.status.success(),
        "{shown}{}",
        String::from_utf8_lossy(&run.stderr)
    );

    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    let block = readme
        .split("```")
        .find_map(|it| it.strip_prefix("text\n"))
        .unwrap();
    let mut lines = shown.lines();
    for quoted in block.lines().filter(|line| !line.is_empty()) {
        assert!(
            lines.any(|line| line == quoted),
            "{quoted}\nis not in\n{shown}"
        );
    }
}
