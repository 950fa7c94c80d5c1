//! A request as a person sees it, built from the canonical content and nothing else.

use atf_domain::config::Config;
use atf_domain::order::{Action, Line, Priced};
use atf_domain::price::{Charge, Price, Span, Tax};
use atf_domain::refund::UnlinkedRefund;
use atf_domain::{Id, Money, Time, UpstreamText};
use atf_proposals::{Kind, Phase, Record, draft::Draft, history::Entry, task::Task};
use chrono::TimeDelta;
use serde::Serialize;

const SIMILAR_DAYS: i64 = 30;
const MAX_SIMILAR: usize = 5;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    pub request_id: String,
    pub kind: &'static str,
    pub status: String,
    pub summary: String,
    pub customer: String,
    pub agent: String,
    pub user: String,
    pub created_at: Time,
    pub expires_at: Time,
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub tone: &'static str,
    #[serde(skip)]
    pub time_left: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Review {
    #[serde(flatten)]
    pub row: Row,
    pub digest: String,
    pub notice: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub details: Details,
    pub similar: Vec<Row>,
    pub history: Vec<Entry>,
    pub intact: bool,
    pub can_decide: bool,
    pub can_resolve: bool,
    #[serde(skip)]
    pub in_motion: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Details {
    pub changes: Vec<Change>,
    /// The sums that the decision is about.
    pub figures: Vec<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_a_person: Option<String>,
    /// What the facade could not settle, and the person must weigh.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The agent's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<Id>,
}

#[derive(Serialize)]
pub(super) struct Change {
    pub action: &'static str,
    pub quantity: u32,
    pub gets: Option<Thing>,
    pub loses: Option<Thing>,
}

#[derive(Serialize)]
pub(super) struct Thing {
    pub id: Id,
    pub name: String,
    pub prices: Vec<String>,
    pub term: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Figure {
    pub label: String,
    pub amount: String,
    pub note: String,
}

pub(super) trait Reviewed: Kind {
    fn title(&self) -> String;

    fn details(record: &Record<Self>, config: &Config) -> Details;

    fn resembles(&self, other: &Self) -> bool;
}

impl Row {
    pub fn of<K: Reviewed>(record: &Record<K>, now: Time) -> Self {
        let (origin, shown) = (record.origin(), record.shown(now));
        let status = shown.to_string().to_lowercase();
        Self {
            request_id: record.id.clone(),
            kind: K::NAME,
            summary: record.content.summary(),
            customer: origin.customer.to_string(),
            agent: origin.agent.clone(),
            user: origin.user.label().into(),
            created_at: record.created_at,
            expires_at: record.expires_at,
            title: record.content.title(),
            tone: match K::phase(shown) {
                Phase::Waiting => "waiting",
                Phase::Running => "running",
                Phase::Review => "attention",
                Phase::Ended if matches!(status.as_str(), "submitted" | "completed") => "done",
                Phase::Ended => "stopped",
            },
            time_left: (shown == K::WAITING).then(|| span(record.expires_at - now)),
            status,
        }
    }
}

impl Review {
    pub fn of<K: Reviewed>(
        record: &Record<K>,
        history: Vec<Entry>,
        same_customer: &[Record<K>],
        config: &Config,
        now: Time,
    ) -> Self {
        let recent = |other: &&Record<K>| now - other.created_at < TimeDelta::days(SIMILAR_DAYS);
        let others = same_customer
            .iter()
            .filter(recent)
            .filter(|other| other.id != record.id);
        let similar = others.filter(|other| record.content.resembles(&other.content));
        Self {
            row: Row::of(record, now),
            digest: record.digest.clone(),
            notice: record.notice(now),
            reason: record.reason.as_ref().map(ToString::to_string),
            details: K::details(record, config),
            similar: similar
                .take(MAX_SIMILAR)
                .map(|other| Row::of(other, now))
                .collect(),
            history,
            intact: record.is_intact(),
            can_decide: false,
            can_resolve: false,
            in_motion: record.phase() == Phase::Running || record.resolution.is_some(),
        }
    }
}

impl Reviewed for Draft {
    fn title(&self) -> String {
        self.purchase.headline()
    }

    fn details(draft: &Record<Self>, config: &Config) -> Details {
        let purchase = &draft.content.purchase;
        let unknown = purchase.exposure().unknown.map(|why| {
            let rule = match Self::approvers(config) {
                Some(_) => ", so this needs an approver with the highest limit",
                None => "",
            };
            format!("The full cost is unknown{rule}. {why}")
        });
        let unchecked = purchase.lines.iter().filter(|line| line.choices_unchecked);
        let unchecked = unchecked
            .filter_map(|line| line.offer.as_ref())
            .map(|offer| {
                format!(
                    "The specification of {} could not be read. It may ask for a choice that this \
                 order does not make.",
                    offer.id
                )
            });
        let totals = purchase.totals();
        Details {
            changes: purchase.lines.iter().map(change).collect(),
            figures: totals.iter().chain(purchase.usage()).map(total).collect(),
            warnings: unknown.into_iter().chain(unchecked).collect(),
            address: purchase
                .installation
                .as_ref()
                .map(|at| format!("{} ({})", at.address, at.service_type)),
            order_id: draft.progress.order_id.clone(),
            ..Details::default()
        }
    }

    fn resembles(&self, other: &Self) -> bool {
        let ids = |draft: &Self| -> Vec<Id> {
            let things = draft
                .purchase
                .lines
                .iter()
                .flat_map(|line| [&line.offer, &line.product]);
            things.flatten().map(|thing| thing.id.clone()).collect()
        };
        let theirs = ids(other);
        ids(self).iter().any(|id| theirs.contains(id))
    }
}

impl Reviewed for Task {
    fn title(&self) -> String {
        self.summary().trim_end_matches('.').into()
    }

    fn details(task: &Record<Self>, config: &Config) -> Details {
        let mut details = Details {
            agent_reason: Some(task.content.argument("reason").to_owned()),
            refund_id: task
                .progress
                .refund
                .as_ref()
                .map(|refund| refund.id.clone()),
            ..Details::default()
        };
        if let Some(terms) = &task.content.terms {
            let earlier: Vec<_> = terms.earlier.iter().map(ToString::to_string).collect();
            let figures = [
                ("To refund", terms.amount, String::new()),
                (
                    "Paid",
                    terms.payment.share.unwrap_or(terms.payment.total),
                    terms.payment.id.to_string(),
                ),
                ("Already refunded", terms.repaid, earlier.join(" + ")),
                ("Remaining", terms.remaining, "before this refund".into()),
            ];
            details.figures = figures
                .map(|(label, amount, note)| figure(label, Some(amount), note))
                .into();
            details.why_a_person = terms.needs_person(&config.refunds).map(String::from);
            details.warnings = terms.unlinked.iter().map(unlinked).collect();
            details.warnings.extend_from_slice(&terms.warnings);
        }
        if let Some(by_hand) = &task.content.by_hand {
            let payments: Vec<_> = by_hand.payments.iter().map(|it| it.id.as_str()).collect();
            details.figures = vec![
                figure("To refund", by_hand.amount, "by hand".into()),
                figure("Paid", by_hand.paid, payments.join(", ")),
            ];
            details.warnings.clone_from(&by_hand.warnings);
        }
        details
    }

    fn resembles(&self, other: &Self) -> bool {
        other.moves_money()
    }
}

fn figure(label: &str, amount: Option<Money>, note: String) -> Figure {
    Figure {
        label: label.into(),
        amount: amount.map_or("Not known".into(), |amount| amount.to_string()),
        note,
    }
}

fn unlinked(refund: &UnlinkedRefund) -> String {
    let amount = refund
        .amount
        .map_or("an unknown amount".into(), |amount| amount.to_string());
    format!(
        "Refund {} of {amount} may be this payment's. It is not counted in the figures.",
        refund.id
    )
}

fn change(line: &Line) -> Change {
    let price = |price: &Price| {
        let discounts = price
            .discounts
            .iter()
            .map(|discount| match (discount.off, price.tax) {
                (Some(_), Tax::Excluded) => format!(", {discount} before tax"),
                _ => format!(", {discount}"),
            });
        format!("{price}{}", discounts.collect::<String>())
    };
    let thing = |priced: &Priced| Thing {
        id: priced.id.clone(),
        name: priced.label().into(),
        prices: priced.prices.iter().map(price).collect(),
        term: priced.term.map(Span::length),
    };
    Change {
        action: match line.action {
            Action::Add => "Add",
            Action::Change => "Replace",
            Action::Remove => "Remove",
        },
        quantity: line.quantity,
        gets: line.offer.as_ref().map(thing),
        loses: line.product.as_ref().map(thing),
    }
}

fn total(price: &Price) -> Figure {
    let label = match (price.charge, price.per) {
        (Charge::Recurring, Some(per)) => format!("Every {per}"),
        (Charge::Recurring, None) => "Recurring".into(),
        (Charge::Usage, _) => {
            let unit = price.unit.as_ref().map_or("unit", UpstreamText::as_str);
            format!("Per {unit} used")
        }
        (Charge::OneOff, _) => "One-off".into(),
    };
    Figure {
        label,
        amount: price.payable().0.to_string(),
        note: price.tax_note(),
    }
}

fn span(left: TimeDelta) -> String {
    match (left.num_hours(), left.num_minutes() % 60) {
        (0, 0) => "under a minute".into(),
        (0, minutes) => format!("{minutes} min"),
        (hours @ ..48, minutes) => format!("{hours} h {minutes} min"),
        (hours, _) => format!("{} days", hours / 24),
    }
}
