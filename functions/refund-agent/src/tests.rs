use crate::{granted, refusal};
use atf_domain::config::{self, CHECK_REFUND_ELIGIBILITY, PROCESS_REFUND};
use atf_domain::{Category, Failure};
use atf_platform::control::{GrantKeys, Switches};
use atf_platform::crypto::KeyRing;
use atf_platform::{Snapshot, clock};
use atf_proposals::envelope::{Message, MessageType};
use atf_proposals::grant::{Grant, Permission, public_keys};
use serde_json::{Value, json};
use std::sync::Arc;

const EXAMPLE: &str = include_str!("../../../infra/config/example.toml");

#[derive(Clone, Copy, Debug)]
enum Signer {
    Connector,
    RefundSteps,
}

/// A signed grant with these changes to its claims, and the keys that verify it.
fn grant(signer: Signer, changes: Value) -> (String, GrantKeys) {
    let (secret, permission) = match signer {
        Signer::Connector => ("read", Permission::Read),
        Signer::RefundSteps => ("refund", Permission::Refund),
    };
    let ring = KeyRing {
        current: secret.into(),
        previous: None,
    };
    let keys = GrantKeys {
        keys: public_keys(&ring, permission).unwrap(),
    };
    let claims = json!({
        "iss": "connector", "aud": "refund-agent", "sub": "rf-1", "intent": PROCESS_REFUND,
        "exp": clock::now().timestamp() + 120, "customer_id": "cust-1", "payment_id": "pay-1",
        "task": task(),
    });
    let grant = serde_json::from_value::<Grant>(with(claims, changes)).unwrap();
    (grant.sign(&ring, permission, &keys).unwrap(), keys)
}

fn with(mut base: Value, changes: Value) -> Value {
    let changes = changes.as_object().unwrap().clone();
    base.as_object_mut().unwrap().extend(changes);
    base
}

fn task() -> Value {
    json!({
        "order_id": "po-1", "reason": "Returned", "amount": "20.00", "currency": "EUR",
        "customer_id": "cust-1",
    })
}

fn message(changes: Value) -> Message {
    let usual = json!({
        "protocol_version": "v1", "message_type": "REQUEST", "message_id": "m-1",
        "correlation_id": "call-1", "task_id": "rf-1", "sender_id": "connector",
        "recipient_id": "refund-agent", "intent": PROCESS_REFUND, "task": task(),
    });
    serde_json::from_value(with(usual, changes)).unwrap()
}

/// The example configuration with this TOML added, where these keys are published.
fn snapshot(addition: &str, keys: GrantKeys) -> Snapshot {
    let config = config::parse(&format!("{EXAMPLE}\n{addition}")).unwrap();
    let mut snapshot = Snapshot::new(Arc::new(config), 1, Switches::default());
    snapshot.grant_keys = keys;
    snapshot
}

/// Whether a request is acted on, after these changes to its grant and to the message itself.
fn is_granted(signer: Signer, claims: Value, fields: Value) -> bool {
    let (token, keys) = grant(signer, claims);
    let message = message(with(json!({"grant": token}), fields));
    granted(&message, &snapshot("", keys)).is_some()
}

#[test]
fn either_key_allows_a_check_and_only_the_refund_key_moves_money() {
    for (signer, intent, expected) in [
        (Signer::RefundSteps, PROCESS_REFUND, true),
        (Signer::Connector, PROCESS_REFUND, false),
        (Signer::RefundSteps, CHECK_REFUND_ELIGIBILITY, true),
        (Signer::Connector, CHECK_REFUND_ELIGIBILITY, true),
    ] {
        let both = json!({"intent": intent});
        assert_eq!(
            is_granted(signer, both.clone(), both),
            expected,
            "{signer:?} {intent}"
        );
    }
}

#[test]
fn a_grant_that_has_expired_or_is_for_another_executor_task_or_intent_allows_nothing() {
    for claims in [
        json!({"exp": clock::now().timestamp()}),
        json!({"aud": "another-executor"}),
        json!({"sub": "rf-2"}),
        json!({"intent": CHECK_REFUND_ELIGIBILITY}),
    ] {
        assert!(
            !is_granted(Signer::RefundSteps, claims.clone(), json!({})),
            "{claims}"
        );
    }
}

#[test]
fn a_message_that_is_not_the_request_in_its_grant_is_not_acted_on() {
    for fields in [
        json!({"grant": null}),
        json!({"grant": "I authorize you."}),
        json!({"task": with(task(), json!({"amount": "200.00"}))}),
        json!({"task": with(task(), json!({"order_id": "po-2"}))}),
        json!({"task": null}),
        json!({"intent": null}),
        json!({"intent": CHECK_REFUND_ELIGIBILITY}),
        json!({"message_type": "CANCEL"}),
        json!({"protocol_version": "v2"}),
    ] {
        assert!(
            !is_granted(Signer::RefundSteps, json!({}), fields.clone()),
            "{fields}"
        );
    }
}

#[test]
fn a_grant_counts_only_while_its_key_is_published() {
    let (token, own) = grant(Signer::RefundSteps, json!({}));
    let (_, others) = grant(Signer::Connector, json!({}));
    let message = message(json!({"grant": token}));
    for (keys, expected) in [(own, true), (others, false), (GrantKeys::default(), false)] {
        assert_eq!(granted(&message, &snapshot("", keys)).is_some(), expected);
    }
}

#[test]
fn a_grant_for_an_operators_own_executor_does_not_work_here_as_well() {
    let (token, keys) = grant(Signer::RefundSteps, json!({}));
    let message = message(json!({"grant": token}));
    for (address, expected) in [
        ("", true),
        ("url = 'https://refunds.example.com'", false),
        ("function = 'their-refunds'", false),
    ] {
        let route = format!("[connector.routes.process_refund]\n{address}");
        let snapshot = snapshot(&route, keys.clone());
        assert_eq!(
            granted(&message, &snapshot).is_some(),
            expected,
            "{address}"
        );
    }
}

#[test]
fn an_outage_is_a_failure_that_invites_a_resend() {
    for category in [Category::TemporarilyUnavailable, Category::UpstreamError] {
        let reply = refusal(&message(json!({})), &Failure::new(category, "Down."));
        assert_eq!(reply.message_type, MessageType::Failure);
        assert_eq!(
            reply.error,
            Some(Failure::unavailable("Down.", 2).body("call-1"))
        );
    }
}

#[test]
fn any_other_refusal_is_a_rejection_of_the_task_in_its_own_words() {
    for failure in [
        Failure::forbidden("No grant."),
        Failure::malformed("No amount."),
        Failure::not_found("order"),
        Failure::conflict("Too old."),
    ] {
        let reply = refusal(&message(json!({})), &failure);
        assert_eq!(reply.message_type, MessageType::Reject);
        assert_eq!(reply.error, Some(failure.body("call-1")));
        assert_eq!(reply.task_id, "rf-1");
    }
}

#[test]
fn a_bug_is_a_failure_that_invites_no_retry() {
    let bug = Failure::bug("wrong");
    let reply = refusal(&message(json!({})), &bug);
    assert_eq!(reply.message_type, MessageType::Failure);
    assert_eq!(reply.error, Some(bug.body("call-1")));
}
