//! Whose a record is: our customer's, or another's.

use fastrand::Rng;
use serde_json::{Value, json};

pub const CUSTOMER: &str = "cust-1";

/// A `relatedParty` entry, flat as in v4 or wrapped as in v5.
fn party(rng: &mut Rng, id: &str, role: &str, kind: &str) -> Value {
    match rng.bool() {
        true => json!({"id": id, "role": role, "@referredType": kind}),
        false => json!({"role": role, "partyOrPartyRole": {"id": id, "@referredType": kind}}),
    }
}

pub fn our_parties(rng: &mut Rng) -> Value {
    let (role, kind) = rng
        .choice([("customer", "Customer"), ("owner", "Individual")])
        .unwrap();
    json!([
        party(rng, "org-1", "seller", "Organization"),
        party(rng, CUSTOMER, role, kind)
    ])
}

/// Another customer's, with somebody beside them whose id is our customer's.
pub fn foreign_parties(rng: &mut Rng) -> Value {
    let role = rng.choice(["user", "seller"]).unwrap();
    json!([
        party(rng, "cust-2", "customer", "Customer"),
        party(rng, CUSTOMER, role, "Individual")
    ])
}
