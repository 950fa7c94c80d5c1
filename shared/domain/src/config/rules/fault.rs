//! A broken rule: the setting that breaks it, and its fix.

use std::fmt::Display;
use std::ops::RangeInclusive;

pub struct Fault {
    pub path: Vec<String>,
    pub problem: String,
}

pub(super) type Checked = Result<(), Fault>;

pub(super) fn ensure(holds: bool, path: &[&str], problem: impl Into<String>) -> Checked {
    let path = path.iter().map(|&key| key.to_owned());
    if holds {
        Ok(())
    } else {
        Err(Fault {
            path: path.collect(),
            problem: problem.into(),
        })
    }
}

pub(super) fn between<N: PartialOrd + Display>(
    value: N,
    range: RangeInclusive<N>,
    path: &[&str],
) -> Checked {
    let problem = format!(
        "is {value}; set it between {} and {}",
        range.start(),
        range.end()
    );
    ensure(range.contains(&value), path, problem)
}
