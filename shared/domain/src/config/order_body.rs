//! Where order managers differ in the body that they take.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OrderBody {
    /// The `priceType` of a price that is paid once.
    pub one_off: String,
    /// What a bundle's item calls each of its parts.
    pub has_part: String,
    /// What a part's item calls its bundle. Empty if it does not name it.
    pub part_of: String,
    /// What an add-on calls its line.
    pub relies_on: String,
    /// Whether a product's `place` is one reference, and not a list of addresses.
    pub place_by_id: bool,
    /// Whether the contact is a party of each product, and not the order's `notificationContact`.
    pub contact_on_product: bool,
    /// The item action that suspends a product. Empty if that is a change of its status.
    pub suspend_action: String,
    /// The same for resuming one.
    pub resume_action: String,
}

impl Default for OrderBody {
    fn default() -> Self {
        Self {
            one_off: "oneTime".into(),
            has_part: "bundles".into(),
            part_of: String::new(),
            relies_on: "reliesOn".into(),
            place_by_id: false,
            contact_on_product: false,
            suspend_action: String::new(),
            resume_action: String::new(),
        }
    }
}
