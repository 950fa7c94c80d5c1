//! What comes of reading records: those that were kept, and whether any may be missing.

use crate::failure::surprising;
use crate::lenient::Text;
use atf_domain::{Api, Failure, refund::Repayments};
use serde::de::DeserializeOwned;

/// A TMF resource as it comes off the wire.
pub(crate) trait Resource: DeserializeOwned {
    /// The top-level fields to ask a list for. Empty asks for all.
    const FIELDS: &str;

    fn id(&self) -> &Text;
}

/// Why records may be missing from a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Gap {
    #[strum(to_string = "only its first 2,000 records, or 100 pages, are read")]
    TooLong,
    #[strum(to_string = "it is too long to read in one call")]
    TooSlow,
    #[strum(to_string = "more of its records matter than can be checked")]
    TooMany,
    #[strum(to_string = "`offset` is ignored, so only its first page can be read")]
    OffsetIgnored,
    #[strum(to_string = "one of its pages could not be fetched")]
    Interrupted,
    #[strum(to_string = "one of its records cannot be read")]
    Unreadable,
    #[strum(
        to_string = "one of its records has the customer's id in a role that is not recognized"
    )]
    Unrecognized,
    #[strum(to_string = "one of its records does not say clearly whose it is")]
    Contested,
    #[strum(to_string = "one of its records names no customer")]
    Unnamed,
}

pub struct Listing<T> {
    pub records: Vec<T>,
    /// With a gap, a record's absence means nothing.
    pub gap: Option<Gap>,
}

/// Proof of a reading that left nothing out, without which nothing can be said to be absent.
#[derive(Clone, Copy, Debug)]
pub struct Complete(());

/// A payment's refunds are read whole or not at all.
impl From<&Repayments> for Complete {
    fn from(_: &Repayments) -> Self {
        Self(())
    }
}

impl<T> Listing<T> {
    pub fn complete(&self) -> Option<Complete> {
        self.gap.is_none().then_some(Complete(()))
    }

    /// The records that pass a test. `None` if none does and some are missing, since an empty list
    /// would say that there are none.
    pub fn those(mut self, keep: impl FnMut(&T) -> bool) -> Option<Vec<T>> {
        self.records.retain(keep);
        Some(self.records).filter(|kept| self.gap.is_none() || !kept.is_empty())
    }

    /// The records, where a part of them would mislead.
    pub fn whole(self, api: Api, what: &str) -> Result<Vec<T>, Failure> {
        let Some(gap) = self.gap else {
            return Ok(self.records);
        };
        let message = format!(
            "The {} system's list of {what} cannot be read whole: {gap}. This does not mean that \
             nothing is there. If it happens again, hand the case to a person.",
            api.system()
        );
        Err(Failure {
            message,
            ..surprising(api, format!("the list of {what}: {gap}"))
        })
    }

    pub(crate) fn take(&mut self, read: Read<T>) {
        match read {
            Read::Keep(record) => self.records.push(record),
            Read::Skip => {}
            Read::Withheld(gap) => self.gap = self.gap.or(Some(gap)),
        }
    }
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            gap: None,
        }
    }
}

/// What a reader makes of a record.
pub(crate) enum Read<T> {
    Keep(T),
    /// Somebody else's, or not what was asked for. It leaves no trace.
    Skip,
    /// Ours, or possibly ours, but unusable.
    Withheld(Gap),
}

impl<T> Read<T> {
    pub const BROKEN: Self = Self::Withheld(Gap::Unreadable);

    /// For a record whose id came from the conversation. One that may be another customer's must
    /// look like one that does not exist.
    pub fn discreet(self) -> Self {
        match self {
            Self::Withheld(Gap::Contested | Gap::Unnamed) => Self::Skip,
            read => read,
        }
    }

    pub fn when(wanted: bool, read: impl FnOnce() -> Option<T>) -> Self {
        if wanted {
            read().map_or(Self::BROKEN, Self::Keep)
        } else {
            Self::Skip
        }
    }

    pub fn kept(self) -> Option<T> {
        match self {
            Self::Keep(record) => Some(record),
            _ => None,
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Read<U> {
        match self {
            Self::Keep(record) => Read::Keep(change(record)),
            Self::Skip => Read::Skip,
            Self::Withheld(gap) => Read::Withheld(gap),
        }
    }
}
