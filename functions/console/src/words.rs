//! How a page words what the engine has stored. The API gives the same things as they are.

use atf_domain::{Decimal, Money, Time, config::Config};
use atf_engine::view::{Fact, View};
use atf_engine::{Phase, Status, history::Author};
use chrono::{NaiveDate, TimeDelta};
use chrono_tz::Tz;
use regex_lite::{Captures, Regex};
use rust_decimal::RoundingStrategy;
use std::sync::LazyLock;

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
    now: Time,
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
            None if fact.is_foreign => fact.text.clone(),
            None => days(&amounts(&fact.text)),
        }
    }
}

/// Text whose days are written as those of a time are.
fn days(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches(['.', ',']);
        match bare
            .parse::<NaiveDate>()
            .ok()
            .filter(|day| day.to_string() == bare)
        {
            Some(day) => word.replace(bare, &day.format("%-d %b %Y").to_string()),
            None => word.into(),
        }
    };
    Vec::from_iter(text.split(' ').map(word)).join(" ")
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

/// `None` is an automatic limit.
pub(crate) fn author(by: Option<&str>) -> String {
    match by.map(Author::of) {
        Some(Author::Agent(agent)) => format!("by the agent {agent}"),
        Some(Author::Person(person)) => format!("by {person}"),
        Some(Author::Facade) | None => "automatically".into(),
    }
}

/// A notice without its advice to the agent.
pub(crate) fn statement(notice: &str) -> &str {
    notice.split(" Do not ").next().unwrap_or(notice)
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
        // A short number is more likely to be a count, and a name may hold its own id.
        let is_count = word.len() < 3 && word.parse::<u8>().is_ok();
        let name = word.parse().ok().and_then(|id| view.names.get(&id));
        let name = name.filter(|name| !is_count && !name.contains(word));
        name.map_or(word, String::as_str).to_owned()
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
    rewrite_amounts(text, |_| true)
}

/// A title is mostly names, in which `EUR 1.999` may mean thousands. Nothing in it is rounded.
pub(crate) fn title(text: &str) -> String {
    rewrite_amounts(text, Money::is_payable)
}

fn rewrite_amounts(text: &str, is_wanted: fn(Money) -> bool) -> String {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(AMOUNT).ok());
    let rewrite = |found: &Captures| {
        let (whole, [currency, number]) = found.extract();
        let money = (number.parse().ok().zip(currency.parse().ok())).map(|(a, b)| Money::new(a, b));
        // What the facade would not have written so, such as `TOP 1000`, is part of a name.
        let ours = money.filter(|it| it.to_string() == whole && is_wanted(*it));
        ours.map_or(whole.into(), amount)
    };
    (PATTERN.as_ref()).map_or(text.into(), |it| it.replace_all(text, rewrite).into())
}

fn amount(money: Money) -> String {
    let (exact, currency) = (money.amount(), money.currency());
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
    format!("{about}{currency} {digits}")
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("Gift card EUR 1.000", "Gift card EUR 1.000"),
        ] {
            assert_eq!(amounts(stored), shown);
        }
        assert_eq!(
            title("EUR 1999.00 for Card EUR 1.999"),
            "EUR 1,999.00 for Card EUR 1.999"
        );
    }

    #[test]
    fn a_sentence_loses_its_ids_backticks_and_system_words() {
        let names = [
            ("offer.m", "Mobile M"),
            ("1", "TV"),
            ("7655", "Box"),
            ("Fibre", "Fibre 500"),
        ];
        let view = View {
            names: names
                .map(|(id, name)| (id.parse().unwrap(), name.into()))
                .into(),
            ..View::default()
        };
        for (stored, shown) in [
            ("No price for offer.m.", "No price for Mobile M."),
            ("Not offer.m-2: `Colour` `x", "Not offer.m-2: “Colour” x"),
            ("qualification (TMF679) is off", "qualification is off"),
            ("Step 1: 7655, Fibre 500", "Step 1: Box, Fibre 500"),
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
