//! What a function's role, an inner function and the sandbox keep out.

use atf_tests::{RUNTIME, http, shared};
use serde_json::json;

#[test]
fn a_role_reaches_only_its_own_tables_and_secrets() {
    let sandbox = shared();
    let reads_table = |function: &str, table: &str| {
        let read = aws_sdk_dynamodb::Client::new(&sandbox.sdk_of(function))
            .get_item()
            .table_name(sandbox.output(table));
        let key = aws_sdk_dynamodb::types::AttributeValue::S("x".into());
        RUNTIME
            .block_on(read.key("pk", key.clone()).key("sk", key).send())
            .map(drop)
            .map_err(|error| format!("{error:?}"))
    };
    let reads_secret = |function: &str, secret: &str| {
        let read = aws_sdk_secretsmanager::Client::new(&sandbox.sdk_of(function))
            .get_secret_value()
            .secret_id(sandbox.output(secret));
        RUNTIME
            .block_on(read.send())
            .map(drop)
            .map_err(|error| format!("{error:?}"))
    };
    reads_table("order-steps", "DraftsTableName").unwrap();
    reads_secret("order-steps", "OrderingSecretArn").unwrap();
    reads_secret("ticket-steps", "TicketingSecretArn").unwrap();
    for (function, secret) in [
        ("ticket-steps", "OrderingSecretArn"),
        ("order-steps", "TicketingSecretArn"),
    ] {
        assert!(
            reads_secret(function, secret)
                .unwrap_err()
                .contains("AccessDenied")
        );
    }
    for function in [
        "tool-draft-order",
        "tool-get-order-status",
        "tool-draft-ticket",
        "adapter",
        "connector",
    ] {
        let secrets = [
            "OrderingSecretArn",
            "ApprovalKeySecretArn",
            "PaymentWriteSecretArn",
            "TicketingSecretArn",
            "RefundGrantKeySecretArn",
        ];
        for refused in secrets
            .map(|secret| reads_secret(function, secret))
            .into_iter()
            .chain(["DraftsTableName", "TotalsTableName"].map(|table| reads_table(function, table)))
        {
            assert!(refused.unwrap_err().contains("AccessDenied"), "{function}");
        }
    }
}

#[test]
fn invoking_an_inner_function_proves_nothing() {
    let body = json!({
        "fingerprint": "f", "purchase": {"lines": []}, "orderId": "po-7001", "reason": "r",
        "requestId": "dr-1",
    });
    for (function, route) in [
        ("draft-intake", "drafts"),
        ("draft-intake", "status"),
        ("connector", "refunds"),
        ("connector", "status"),
    ] {
        assert_eq!(
            shared()
                .invoke_route(
                    function,
                    &format!("POST /internal/{route}"),
                    json!({}),
                    &body
                )
                .0,
            401
        );
    }
}

#[test]
fn the_sandbox_answers_to_loopback_names_only() {
    let sandbox = shared();
    assert_eq!(
        http::send(
            "GET",
            &sandbox.url("/openapi.json"),
            &[("host", "rebound.example")],
            ""
        )
        .status,
        403
    );
    let tokens = format!("{}/_sim/tokens", sandbox.simulator_url());
    assert_eq!(
        http::send("POST", &tokens, &[("origin", "https://page.example")], "{}").status,
        403
    );
}
