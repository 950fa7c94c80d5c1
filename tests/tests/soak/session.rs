//! One session of one customer: how it calls, sets faults and has its requests decided.

use crate::executor;
use atf_tests::http::Reply;
use atf_tests::{Agent, Sandbox, at_once, text};
use chrono::Utc;
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::thread;

/// It holds the scopes of every tool.
pub const AGENT: &str = "soak-agent";

/// What a request does if it is approved.
pub enum Effect {
    /// With the start of its visit, after any move.
    Order {
        visit: Option<Value>,
    },
    Move {
        start: Value,
    },
    Cancellation {
        order: Value,
    },
    Ticket,
    Refund {
        order: String,
    },
    Credit {
        amount: String,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// By a person or, for a small refund, by the configuration.
    Approved,
    Rejected,
    Withdrawn,
    Undecided,
}

/// A method and an API, such as `"GET TMF637"`, and some text in the path.
pub type Upstream = (&'static str, &'static str);

/// What its client believes to have happened.
pub struct Session<'a> {
    pub agent: Agent<'a>,
    pub tool_calls: usize,
    pub decisions: usize,
    pub faults: usize,
    pub over_quota: usize,
    /// Admitted calls that began and ended in one minute, by that minute.
    pub admitted: BTreeMap<i64, usize>,
    /// Calls that gave a result, by tool.
    pub succeeded: BTreeMap<&'static str, usize>,
    /// By id.
    pub requests: BTreeMap<String, (Effect, Fate)>,
}

pub fn minute() -> i64 {
    Utc::now().timestamp() / 60
}

impl<'a> Session<'a> {
    pub fn new(sandbox: &'a Sandbox, customer: &str) -> Self {
        Self {
            agent: sandbox.agent(json!({"agent": AGENT, "customer": customer})),
            tool_calls: 0,
            decisions: 0,
            faults: 0,
            over_quota: 0,
            admitted: BTreeMap::new(),
            succeeded: BTreeMap::new(),
            requests: BTreeMap::new(),
        }
    }

    pub fn call(&mut self, tool: &'static str, arguments: Value) -> Reply {
        self.counted(tool, |agent| match atf_registry::find(tool) {
            Some(_) => agent.call(tool, arguments),
            // `Agent::call` would make a second request, for the tool's schema.
            None => agent.send("POST", &format!("/tools/{tool}"), &[], arguments),
        })
    }

    pub fn call_over_mcp(&mut self, tool: &'static str, arguments: Value) -> Reply {
        let params = json!({"name": tool, "arguments": arguments});
        self.counted(tool, |agent| agent.mcp("tools/call", params))
    }

    fn counted(&mut self, tool: &'static str, send: impl FnOnce(&Agent) -> Reply) -> Reply {
        let (began, reply) = (minute(), send(&self.agent));
        self.tool_calls += 1;
        assert!(reply.status != 500, "{tool}: {}", reply.text);
        assert!(!reply.text.contains("prod-4711"), "{tool}: {}", reply.text);
        if reply.text.contains("calls a minute is reached") {
            self.over_quota += 1;
        } else if began == minute() {
            *self.admitted.entry(began).or_default() += 1;
        }
        // MCP reports a failure with status 200.
        let has_failed = reply.body["error"].is_object() || reply.body["result"]["isError"] == true;
        if reply.status == 200 && !has_failed {
            *self.succeeded.entry(tool).or_default() += 1;
        }
        reply
    }

    /// One time in three, the next such request meets one of these replies.
    fn fault(&mut self, rng: &mut Rng, (request, path): Upstream, replies: &[Value]) {
        if rng.u8(..3) == 0 {
            self.faults += 1;
            let mut reply = replies[rng.usize(..replies.len())].clone();
            reply["path"] = json!(path);
            self.agent.expect(request, reply);
        }
    }

    pub fn disturb(&mut self, rng: &mut Rng, read: Upstream) {
        let replies = [
            json!({"status": 503}),
            json!({"status": 401}),
            json!({"delayMs": 300}),
        ];
        self.fault(rng, read, &replies);
    }

    pub fn lose_the_reply(&mut self, rng: &mut Rng, write: Upstream) {
        let lost = [
            json!({"commit": true, "status": 504}),
            json!({"commit": true, "status": 201, "body": "<html>"}),
        ];
        self.fault(rng, write, &lost);
    }

    pub fn lose_the_executors_reply(&mut self, rng: &mut Rng, intent: &str) {
        if rng.u8(..3) == 0 {
            self.faults += 1;
            executor::lose_next_reply(&self.agent, intent);
        }
    }

    /// Approves, rejects or withdraws a request that waits for a person. Gives its id if approved.
    pub fn settle(&mut self, rng: &mut Rng, standing: &Value, effect: Effect) -> Option<String> {
        if standing["status"] != "awaiting_approval" {
            return None;
        }
        let id = text(&standing["requestId"]);
        let person = match effect {
            Effect::Refund { .. } | Effect::Credit { .. } => "supervisor".to_owned(),
            _ => self.agent.user.clone(),
        };
        let fate = match rng.u8(..10) {
            0 => self.withdraw(id),
            1 => self.withdraw_while_approving(&person, id),
            2 => {
                self.decide_twice(&person, id, "reject");
                Fate::Rejected
            }
            _ => {
                self.decide_twice(&person, id, "approve");
                Fate::Approved
            }
        };
        self.requests.insert(id.to_owned(), (effect, fate));
        (fate == Fate::Approved).then(|| id.to_owned())
    }

    /// As a double click does.
    fn decide_twice(&mut self, person: &str, id: &str, decision: &str) {
        let sandbox = self.agent.sandbox;
        self.decisions += at_once(2, |_| sandbox.decide(person, id, decision).ok()).len();
    }

    fn withdraw(&mut self, id: &str) -> Fate {
        match self
            .call("withdraw_request", json!({"requestId": id}))
            .status
        {
            200 => Fate::Withdrawn,
            _ => Fate::Undecided,
        }
    }

    /// A withdrawal that succeeds stands, even after the approval. Otherwise the approval must.
    fn withdraw_while_approving(&mut self, person: &str, id: &str) -> Fate {
        let sandbox = self.agent.sandbox;
        self.decisions += 1;
        let (fate, approval) = thread::scope(|scope| {
            let approval = scope.spawn(|| sandbox.decide(person, id, "approve"));
            (self.withdraw(id), approval.join().unwrap())
        });
        if fate == Fate::Withdrawn {
            assert!(matches!(approval.status, 200 | 409), "{}", approval.text);
            return fate;
        }
        assert_eq!(approval.status, 200, "{}", approval.text);
        Fate::Approved
    }
}
