//! Dates as servers, people and models write them.

use crate::{Failure, Time};
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    #[error("is not a date: send it as YYYY-MM-DD")]
    Unreadable,
    #[error("could be day first or month first: send it as YYYY-MM-DD")]
    Ambiguous,
}

/// A moment in the zone that it was written in, so that its day is the one that was meant.
pub type Stamp = DateTime<FixedOffset>;

/// A moment from an upstream system. One without a zone is taken as UTC.
pub fn parse_stamp(text: &str) -> Option<Stamp> {
    const CLOCKS: [(&str, &str); 2] = [
        ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f"),
        ("%Y-%m-%dT%H:%M%#z", "%Y-%m-%dT%H:%M"),
    ];
    // Java adds the zone's name after the offset.
    let text = text
        .split('[')
        .next()?
        .trim()
        .to_uppercase()
        .replacen(' ', "T", 1);
    let clock = |(with_zone, format)| {
        let zoned = DateTime::parse_from_str(&text, with_zone).ok();
        zoned.or_else(|| {
            Some(
                NaiveDateTime::parse_from_str(&text, format)
                    .ok()?
                    .and_utc()
                    .into(),
            )
        })
    };
    let day = || {
        Some(
            text.parse::<NaiveDate>()
                .ok()?
                .and_time(NaiveTime::MIN)
                .and_utc(),
        )
    };
    let epoch = || DateTime::from_timestamp_millis(text.parse().ok().filter(|_| text.len() == 13)?);
    let usual = DateTime::parse_from_rfc3339(&text).ok();
    let stamp = usual.or_else(|| CLOCKS.into_iter().find_map(clock));
    let stamp = stamp.or_else(|| day().or_else(epoch).map(Into::into))?;
    plausible(stamp.date_naive()).then_some(stamp)
}

pub fn parse_time(text: &str) -> Option<Time> {
    parse_stamp(text).map(|stamp| stamp.to_utc())
}

/// How far another system's clock may be from ours.
const SKEW: TimeDelta = TimeDelta::minutes(1);

/// When something happened by another system's word, which may lack its zone or its time of day.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    written: Time,
    /// The latest that it may stand for on our clock.
    pub latest: Time,
}

impl Moment {
    /// `None` if it is too vague to tell.
    pub fn is_after(self, time: Time) -> Option<bool> {
        let reads_later = self.written + SKEW >= time;
        (reads_later || self.latest < time).then_some(reads_later)
    }
}

pub fn parse_moment(text: &str) -> Option<Moment> {
    let clock = text.trim().split_once(['T', 't', ' ']);
    let slack = match clock {
        Some((_, clock)) if !clock.contains(['Z', 'z', '+', '-']) => TimeDelta::hours(12),
        None if text.contains('-') => TimeDelta::hours(36),
        _ => SKEW,
    };
    parse_time(text).map(|written| Moment {
        written,
        latest: written + slack,
    })
}

/// A moment that states its time of day and its zone.
pub fn parse_exact(text: &str) -> Option<Stamp> {
    let is_exact = |moment: Moment| moment.latest == moment.written + SKEW;
    parse_stamp(text).filter(|_| parse_moment(text).is_some_and(is_exact))
}

/// The day that it is in the last time zone. An earlier one has passed for every customer.
pub fn earliest_today(now: Time) -> NaiveDate {
    (now - TimeDelta::hours(12)).date_naive()
}

/// Refuses an argument's day that has passed everywhere, or is more than a year ahead.
pub fn within_a_year(field: &str, day: NaiveDate, now: Time) -> Result<NaiveDate, Failure> {
    let last = now.date_naive() + TimeDelta::days(366);
    let problem = || format!("must be within a year from today, {}.", now.date_naive());
    let fits = (earliest_today(now)..=last).contains(&day);
    fits.then_some(day)
        .ok_or_else(|| Failure::invalid(field, problem()))
}

/// A day from an argument.
pub fn parse_day(text: &str) -> Result<NaiveDate, DateError> {
    const FORMATS: [&str; 11] = [
        "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d %B %Y", "%d-%b-%Y", "%B %d %Y",
        "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y",
    ];
    let text = text.trim().replace(',', "");
    if let Some(stamp) = parse_stamp(&text) {
        return Ok(stamp.date_naive());
    }
    let mut readings = FORMATS
        .iter()
        .filter_map(|format| NaiveDate::parse_from_str(&text, format).ok())
        .filter(|day| plausible(*day));
    let first = readings.next().ok_or(DateError::Unreadable)?;
    if readings.all(|other| other == first) {
        Ok(first)
    } else {
        Err(DateError::Ambiguous)
    }
}

/// Keeps `01/02/26` from being read as the year 1 or 26.
fn plausible(day: NaiveDate) -> bool {
    (1900..=9999).contains(&day.year())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_spellings_give_the_same_day() {
        for text in [
            "2026-03-25",
            " 2026/3/25 ",
            "25.03.2026",
            "25/03/2026",
            "03/25/2026",
            "20260325",
            "March 25, 2026",
            "25 mar 2026",
            "2026-03-25T00:30:00+02:00",
            "2026-03-25 15:59:09",
        ] {
            assert_eq!(
                parse_day(text).map(|day| day.to_string()),
                Ok("2026-03-25".into()),
                "{text}"
            );
        }
    }

    #[test]
    fn clear_spellings_give_the_same_moment() {
        for text in [
            "2026-03-01T10:00:00Z",
            "2026-03-01t10:00:00.000z",
            "2026-03-01T10:00Z",
            "2026-03-01T10:00",
            "2026-03-01T11:00:00+01",
            "2026-03-01T11:00:00+01:00[Europe/Berlin]",
            "2026-03-01 11:00:00+0100",
            "1772359200000",
        ] {
            assert_eq!(
                parse_time(text),
                Time::from_timestamp(1_772_359_200, 0),
                "{text}"
            );
        }
    }

    #[test]
    fn a_vague_moment_is_earlier_only_if_it_is_so_in_every_time_zone() {
        for (text, after) in [
            ("2026-03-02T15:59:30+01:00", Some(true)),
            ("2026-03-02 15:30:00", Some(true)),
            ("2026-03-02 08:00:00", None),
            ("2026-03-02", None),
            ("2026-03-02T14:58:00Z", Some(false)),
            ("2026-03-02 02:00:00", Some(false)),
            ("2026-03-01", Some(false)),
            ("1772359200000", Some(false)),
        ] {
            let time = "2026-03-02T15:00:00Z".parse().unwrap();
            assert_eq!(parse_moment(text).unwrap().is_after(time), after, "{text}");
        }
    }

    #[test]
    fn unclear_spellings_are_named_as_such() {
        assert_eq!(parse_day("01/02/2026"), Err(DateError::Ambiguous));
        assert_eq!(parse_day("01/02/26"), Err(DateError::Unreadable));
        assert_eq!(parse_day("last week"), Err(DateError::Unreadable));
    }
}
