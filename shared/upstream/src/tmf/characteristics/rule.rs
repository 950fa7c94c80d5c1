//! The values of a characteristic that are not listed one by one.

use super::Allowed;
use crate::lenient::{Reading, Text, Unreadable};
use atf_domain::{Decimal, money::parse_amount};
use regex_lite::Regex;
use std::fmt;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Rule {
    Pattern(String),
    Range(Bound<Decimal>, Bound<Decimal>),
}

/// The whole text must match. Matching takes linear time, whatever the catalog's pattern.
fn compile(pattern: &str) -> Option<Regex> {
    Regex::new(pattern).ok()?;
    Regex::new(&format!("^(?:{pattern})$")).ok()
}

impl Rule {
    pub fn pattern(regex: &Text) -> Reading<Self> {
        regex.read(|regex| regex.get().map(|it| Self::Pattern(it.into())))
    }

    pub fn of(allowed: &Allowed) -> Reading<Self> {
        let from = allowed.value_from.read(Text::decimal)?;
        let to = allowed.value_to.read(Text::decimal)?;
        // Some servers fill the bounds that they do not use with zero.
        if [from, to].iter().flatten().all(Decimal::is_zero) && from.is_none() == to.is_none() {
            return Self::pattern(&allowed.regex);
        }
        let (has_from, has_to) = match allowed.range_interval.read(Text::word)?.as_deref() {
            None | Some("closed") => (true, true),
            Some("open") => (false, false),
            Some("closedbottom") => (true, false),
            Some("closedtop") => (false, true),
            Some(_) => return Err(Unreadable),
        };
        let bound = |limit: Option<Decimal>, is_included| {
            limit.map_or(Unbounded, if is_included { Included } else { Excluded })
        };
        Ok(Some(Self::Range(bound(from, has_from), bound(to, has_to))))
    }

    pub fn is_pattern(&self) -> bool {
        matches!(self, Self::Pattern(_))
    }

    /// A pattern that cannot be compiled admits nothing.
    pub fn admits(&self, text: &str) -> bool {
        match self {
            Self::Pattern(pattern) => compile(pattern).is_some_and(|it| it.is_match(text)),
            Self::Range(from, to) => parse_amount(text).is_ok_and(|it| (*from, *to).contains(&it)),
        }
    }

    pub fn least(&self) -> Option<Decimal> {
        match self {
            Self::Pattern(_) => None,
            Self::Range(Included(from), _) => Some(*from),
            Self::Range(Excluded(from), _) => Some(from + Decimal::ONE),
            Self::Range(Unbounded, _) => Some(Decimal::ONE),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, to) = match self {
            Self::Pattern(pattern) if compile(pattern).is_none() => {
                return f.write_str("nothing, since its pattern cannot be checked");
            }
            Self::Pattern(pattern) => return write!(f, "text that matches {pattern}"),
            Self::Range(from, to) => (from, to),
        };
        f.write_str("a number")?;
        for (bound, closed, open) in [(from, "from", "above"), (to, "up to", "below")] {
            match bound {
                Included(limit) => write!(f, " {closed} {limit}")?,
                Excluded(limit) => write!(f, " {open} {limit}")?,
                Unbounded => {}
            }
        }
        Ok(())
    }
}
