//! A hard operator: a catalog with choices, an order manager that checks everything, and lists that
//! are capped and do not all filter.

pub(super) mod catalog;
pub(super) mod orders;

use super::collections::Kind;
use super::faults::Reply;

const PAGE_CAP: usize = 25;

/// What holds for every read, beside any reply that was set.
pub(super) fn constrain(kind: Kind, set: &mut Reply) {
    set.max_page_size.get_or_insert(PAGE_CAP);
    set.ignore_filters |= kind == Kind::Products;
}
