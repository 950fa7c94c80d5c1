//! An agent in one session. All its calls carry one correlation id, by which its faults and its
//! upstream requests are told apart from those of other tests.

use crate::http::{self, Reply};
use crate::{Sandbox, list, text, unique, until};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::LazyLock;

static OUTPUT_SCHEMAS: LazyLock<HashMap<&str, jsonschema::Validator>> = LazyLock::new(|| {
    let compiled = |spec: &atf_registry::Spec| {
        (
            spec.name,
            jsonschema::validator_for(&spec.output_schema()).unwrap(),
        )
    };
    atf_registry::TOOLS.map(compiled).into()
});

/// `base` with these fields added or replaced.
pub fn with(mut base: Value, fields: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    base
}

pub struct Agent<'a> {
    pub sandbox: &'a Sandbox,
    pub name: String,
    pub user: String,
    pub customer: Value,
    pub correlation_id: String,
    pub tokens: Value,
}

impl<'a> Agent<'a> {
    pub fn new(sandbox: &'a Sandbox, who: Value) -> Self {
        let who = with(
            json!({"agent": "support-agent", "user": unique("user"), "customer": unique("cust")}),
            who,
        );
        let (name, user, customer) = (
            text(&who["agent"]).into(),
            text(&who["user"]).into(),
            who["customer"].clone(),
        );
        Self {
            sandbox,
            name,
            user,
            customer,
            correlation_id: unique("call"),
            tokens: sandbox.simulate("tokens", who),
        }
    }

    /// The same user and customer in a new session, with whatever else is changed.
    pub fn again(&self, changes: Value) -> Self {
        Self::new(
            self.sandbox,
            with(
                json!({"agent": self.name, "user": self.user, "customer": self.customer}),
                changes,
            ),
        )
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        more: &[(&str, &str)],
        body: impl ToString,
    ) -> Reply {
        let bearer = format!("Bearer {}", text(&self.tokens["agentToken"]));
        let headers = [
            ("authorization", bearer.as_str()),
            ("x-user-context", text(&self.tokens["userContext"])),
            ("x-correlation-id", &self.correlation_id),
            ("content-type", "application/json"),
        ];
        http::send(
            method,
            &self.sandbox.url(path),
            &[&headers, more].concat(),
            body.to_string(),
        )
    }

    /// A tool of the configuration's own, as the OpenAPI document describes its result.
    fn custom_schema(&self, tool: &str) -> jsonschema::Validator {
        let document = self.send("GET", "/openapi.json", &[], "").ok();
        let reply = &document["paths"][format!("/tools/{tool}")]["post"]["responses"]["200"];
        jsonschema::validator_for(&reply["content"]["application/json"]["schema"]).unwrap()
    }

    /// Every result is held to its output schema and its budget.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        let reply = self.send("POST", &format!("/tools/{tool}"), &[], arguments);
        if reply.status == 200 {
            let spec = atf_registry::find(tool);
            let budget = spec.map_or(atf_registry::MAX_BUDGET, |it| it.budget);
            assert!(reply.text.len() <= budget, "{tool} is over its budget");
            let custom = spec.is_none().then(|| self.custom_schema(tool));
            (custom.as_ref().unwrap_or_else(|| &OUTPUT_SCHEMAS[tool]))
                .validate(&reply.body)
                .unwrap_or_else(|error| panic!("{tool}: {error} in {}", reply.text));
        }
        reply
    }

    #[track_caller]
    pub fn ask(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).ok()
    }

    pub fn mcp(&self, method: &str, params: Value) -> Reply {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send(
            "POST",
            "/mcp",
            &[("mcp-protocol-version", "2025-11-25")],
            message,
        )
    }

    /// Sets the simulator's reply to this agent's next request, such as `"GET TMF637"`.
    #[track_caller]
    pub fn expect(&self, request: &str, reply: Value) {
        let (method, api) = request.split_once(' ').unwrap();
        self.sandbox.simulate(
            "replies",
            with(
                json!({"api": api, "method": method, "correlationId": self.correlation_id}),
                reply,
            ),
        );
    }

    /// Gives this agent other records in place of a collection's, such as `"TMF676 v4/payment"`.
    #[track_caller]
    pub fn serve(&self, collection: &str, records: Value) {
        let (api, path) = collection.split_once(' ').unwrap();
        let reply = json!({"path": path, "records": records, "times": 1000});
        self.expect(&format!("GET {api}"), reply);
    }

    /// The upstream requests made for this agent whose method and API start with this text.
    pub fn upstream(&self, request: &str) -> Vec<Value> {
        let mut seen = self
            .sandbox
            .records(&format!("requests?correlationId={}", self.correlation_id));
        seen.retain(|seen| {
            format!("{} {}", text(&seen["method"]), text(&seen["api"])).starts_with(request)
        });
        seen
    }

    /// Drafts the offer that anybody may add, and gives the request's id.
    #[track_caller]
    pub fn draft(&self) -> String {
        let draft = self.ask(
            "draft_order",
            json!({"items": [{"action": "add", "offerId": "offer-mobile-m"}]}),
        );
        text(&draft["requestId"]).into()
    }

    #[track_caller]
    pub fn approve(&self, id: &str) {
        self.sandbox.decide(&self.user, id, "approve").ok();
    }

    #[track_caller]
    pub fn status(&self, id: &str) -> Value {
        self.ask("get_request_status", json!({"requestId": id}))
    }

    #[track_caller]
    pub fn reaches(&self, id: &str, status: &str) -> Value {
        until(|| self.status(id), |standing| standing["status"] == status)
    }

    /// This customer's orders in order management.
    pub fn orders(&self) -> Vec<Value> {
        let mut orders = self.sandbox.records("orders");
        orders.retain(|order| {
            list(&order["relatedParty"])
                .iter()
                .any(|party| party["id"] == self.customer)
        });
        orders
    }

    /// This customer's refunds at the payment gateway.
    pub fn refunds(&self) -> Vec<Value> {
        let mut refunds = self.sandbox.records("refunds");
        refunds.retain(|refund| refund["account"]["id"] == self.account());
        refunds
    }

    /// Makes a paid order, such as `"EUR 40"`, and gives its id.
    pub fn paid(&self, money: &str) -> String {
        let (currency, amount) = money.split_once(' ').unwrap();
        let order = json!({"customer": self.customer, "amount": amount, "currency": currency});
        text(&self.sandbox.simulate("paid-orders", order)["orderId"]).into()
    }

    pub fn account(&self) -> String {
        format!("account-{}", text(&self.customer))
    }

    /// Adds a finished refund to this customer's account, as a shop would, and gives its id.
    pub fn refunded_elsewhere(&self, euros: u32, fields: Value) -> String {
        let id = unique("shop");
        let refund = json!({
            "id": id, "status": "done", "account": {"id": self.account()},
            "totalAmount": {"unit": "EUR", "value": euros},
        });
        self.sandbox.simulate("refunds", with(refund, fields));
        id
    }

    /// A REQUEST to refund an order, with ids of its own.
    pub fn refund_request(&self, order: &str, amount: Value) -> Value {
        json!({
            "protocol_version": "v1", "message_type": "REQUEST", "message_id": unique("m"),
            "correlation_id": self.correlation_id, "task_id": unique("t"),
            "idempotency_key": unique("key"), "sender_id": self.name,
            "recipient_id": "refund-agent", "intent": "process_refund",
            "task": {"order_id": order, "reason": "customer_request", "amount": amount},
        })
    }

    pub fn message(&self, envelope: &Value) -> Reply {
        self.send("POST", "/connector/messages", &[], envelope)
    }

    /// Waits until the task of a reply has this status, and gives its message.
    #[track_caller]
    pub fn task_reaches(&self, reply: &Value, status: &str) -> Value {
        let path = format!("/connector/tasks/{}", text(&reply["request_id"]));
        until(
            || self.send("GET", &path, &[], "").ok(),
            |task| task["status"] == status,
        )
    }

    /// The audit records of this agent's calls.
    pub fn audit(&self) -> Vec<Value> {
        let traced = self.sandbox.atf(&["--json", "trace", &self.correlation_id]);
        if traced.code == 1 {
            Vec::new()
        } else {
            list(&traced.json()).to_vec()
        }
    }
}
