//! How a page words what the engine has stored. The API gives the same things as they are.

use atf_domain::{Currency, Decimal, Time, config::Config};
use atf_engine::view::{Fact, View};
use atf_engine::{Phase, Status};
use chrono::TimeDelta;
use chrono_tz::Tz;
use regex_lite::{Captures, Regex};
use rust_decimal::RoundingStrategy;
use std::sync::LazyLock;

/// The parts of the facade that write history entries.
const OUR_PARTS: [&str; 4] = ["workflow", "connector", "sweeper", "automatic limit"];

/// Stored sentences keep their words for ever, so those that only we use are replaced here.
const OUR_WORDS: [(&str, &str); 5] = [
    (r" ?\(TMF\d+\)", ""),
    (r"\b([Tt]he|[Ii]ts) executor\b", "$1 sending service"),
    (r"\bIts workflow\b", "Processing"),
    (r"`([^`]*)`", "“$1”"),
    ("`", ""),
];

const AMOUNT: &str = r"\b([A-Z]{3}) (-?\d+(?:\.\d+)?)\b";
const ID: &str = r"[\w:+@~-]+(?:\.[\w:+@~-]+)*";

pub(crate) struct Words {
    zone: Tz,
    pub now: Time,
}

impl Words {
    pub fn new(config: &Config, now: Time) -> Self {
        let zone = config.console.zone().unwrap_or(Tz::UTC);
        Self { zone, now }
    }

    pub fn when(&self, time: &Time) -> String {
        let local = time.with_timezone(&self.zone);
        let zone = local.format("%Z").to_string();
        // Many zones have no letters, and are written as `+04`.
        let base = if zone.starts_with(['+', '-']) {
            "UTC"
        } else {
            ""
        };
        format!("{} {base}{zone}", local.format("%-d %b %Y, %H:%M"))
    }

    pub fn until(&self, time: &Time) -> String {
        span(*time - self.now)
    }

    pub fn since(&self, time: &Time) -> String {
        span(self.now - *time)
    }

    pub fn fact(&self, fact: &Fact) -> String {
        match &fact.time {
            Some((start, Some(end))) => format!("{} to {}", self.when(start), self.when(end)),
            Some((at, None)) => self.when(at),
            None => amounts(&fact.text),
        }
    }
}

fn span(length: TimeDelta) -> String {
    match (length.num_hours(), length.num_minutes() % 60) {
        (..=0, ..=0) => "under a minute".into(),
        (0, minutes) => format!("{minutes} min"),
        (hours @ ..48, minutes) => format!("{hours} h {minutes} min"),
        (hours, _) => format!("{} days", hours / 24),
    }
}

pub(crate) fn status(status: &Status) -> &'static str {
    match status {
        Status::Waiting => "Awaiting approval",
        Status::Approved => "Approved",
        Status::Sending => "Being sent",
        Status::Checking => "Not confirmed yet",
        Status::Review => "Needs review",
        Status::Done => "Done",
        Status::Closed => "Closed",
        Status::Rejected => "Rejected",
        Status::Expired => "Expired",
        Status::Failed => "Failed",
        Status::Cancelled => "Withdrawn",
        Status::Stale | Status::Invalid => "Out of date",
        Status::SettledElsewhere => "Settled elsewhere",
    }
}

/// The class that colours a status.
pub(crate) fn tone(status: &Status) -> &'static str {
    match status.phase() {
        Phase::Waiting => "waiting",
        Phase::Running => "running",
        Phase::Review => "attention",
        Phase::Ended if *status == Status::Done => "done",
        Phase::Ended => "stopped",
    }
}

/// Whether a history entry's author is a person, whose words are shown as they wrote them.
pub(crate) fn is_person(by: &str) -> bool {
    !OUR_PARTS.contains(&by) && !by.starts_with("agent ")
}

pub(crate) fn author(by: &str) -> String {
    match by.strip_prefix("agent ") {
        Some(agent) => format!("by the agent {agent}"),
        None if is_person(by) => format!("by {by}"),
        None => "automatically".into(),
    }
}

pub(crate) fn capitalized(words: &str) -> String {
    let mut letters = words.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// A sentence of the facade's own, with names in place of the ids of what the view shows.
pub(crate) fn about(view: &View, sentence: &str) -> String {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(ID).ok());
    let name = |found: &Captures| {
        let word = found.get(0).map_or("", |it| it.as_str());
        let mut things = (view.changes.iter()).flat_map(|it| it.gets.iter().chain(&it.loses));
        // A number in a sentence is more likely to be a count.
        let is_number = word.parse::<Decimal>().is_ok() && word.len() < 5;
        let thing = things.find(|it| it.id.as_str() == word && !is_number);
        thing.map_or(word, |it| &it.name).to_owned()
    };
    let named = PATTERN.as_ref().map(|it| it.replace_all(sentence, name));
    plain(named.as_deref().unwrap_or(sentence))
}

/// A sentence of the facade's own, in everybody's words.
pub(crate) fn plain(sentence: &str) -> String {
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let compiled = OUR_WORDS.map(|(ours, theirs)| Some((Regex::new(ours).ok()?, theirs)));
        compiled.into_iter().flatten().collect()
    });
    let replace =
        |text: String, (ours, theirs): &(Regex, &str)| ours.replace_all(&text, *theirs).into();
    amounts(&PATTERNS.iter().fold(sentence.into(), replace))
}

/// Text whose amounts have their thousands set apart, and their currency's decimals.
pub(crate) fn amounts(text: &str) -> String {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(AMOUNT).ok());
    let rewrite = |found: &Captures| {
        let (whole, [currency, number]) = found.extract();
        match (currency.parse(), number.parse()) {
            (Ok(currency), Ok(number)) => amount(currency, number).unwrap_or(whole.into()),
            _ => whole.into(),
        }
    };
    (PATTERN.as_ref()).map_or(text.into(), |it| it.replace_all(text, rewrite).into())
}

/// `None` for a number that the facade has not written, such as the one in the name `TOP 1000`.
fn amount(currency: Currency, exact: Decimal) -> Option<String> {
    if exact.scale() < currency.decimals() {
        return None;
    }
    // A rate below one needs all its digits, and cannot be mistaken for thousands.
    let decimals = match exact.abs() < Decimal::ONE {
        true => exact.scale(),
        false => currency.decimals(),
    };
    let shown = exact.round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero);
    let mut digits = shown.to_string();
    let (sign, units) = (usize::from(digits.starts_with('-')), digits.find('.'));
    let units = units.unwrap_or(digits.len());
    for at in (sign + 1..units).rev().filter(|at| (units - at) % 3 == 0) {
        digits.insert(at, ',');
    }
    let about = if shown == exact { "" } else { "about " };
    Some(format!("{about}{currency} {digits}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_engine::view::{Change, Thing};

    #[test]
    fn amounts_are_grouped_and_never_have_a_third_decimal_that_reads_as_thousands() {
        for (stored, shown) in [
            ("EUR 1234567.50.", "EUR 1,234,567.50."),
            ("by EUR 20.168, once", "by about EUR 20.17, once"),
            ("EUR 999.996", "about EUR 1,000.00"),
            ("EUR -123456.00", "EUR -123,456.00"),
            ("JPY 500000 or KWD 1200.125", "JPY 500,000 or KWD 1,200.125"),
            ("EUR 0.0049 per minute", "EUR 0.0049 per minute"),
            ("DSL 16000 and TOP 1000", "DSL 16000 and TOP 1000"),
        ] {
            assert_eq!(amounts(stored), shown);
        }
    }

    #[test]
    fn a_sentence_loses_its_ids_backticks_and_system_words() {
        let gets = Some(Thing {
            id: "offer.m".parse().unwrap(),
            name: "Mobile M".into(),
            prices: Vec::new(),
            term: None,
            details: Vec::new(),
        });
        let change = Change {
            action: "Add",
            quantity: 1,
            gets,
            loses: None,
        };
        let view = View {
            changes: vec![change],
            ..View::default()
        };
        for (stored, shown) in [
            ("No price for offer.m.", "No price for Mobile M."),
            ("Not offer.m-2: `Colour` `x", "Not offer.m-2: “Colour” x"),
            ("qualification (TMF679) is off", "qualification is off"),
            ("The executor failed", "The sending service failed"),
            ("Its workflow kept failing.", "Processing kept failing."),
        ] {
            assert_eq!(about(&view, stored), shown);
        }
    }

    #[test]
    fn a_time_names_its_zone_in_summer_and_in_winter() {
        for (zone, time, shown) in [
            (
                Tz::Europe__Berlin,
                "2026-12-31T23:30:00Z",
                "1 Jan 2027, 00:30 CET",
            ),
            (
                Tz::Europe__Berlin,
                "2026-07-01T10:00:00Z",
                "1 Jul 2026, 12:00 CEST",
            ),
            (
                Tz::Asia__Dubai,
                "2026-07-01T10:00:00Z",
                "1 Jul 2026, 14:00 UTC+04",
            ),
        ] {
            let now = time.parse().unwrap();
            assert_eq!(Words { zone, now }.when(&now), shown);
        }
    }
}
