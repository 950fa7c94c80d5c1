//! What every action's schedules share: its table, the real repository, and an account of what
//! people decided and what was really sent.

use crate::role::Role;
use crate::table::Table;
use crate::world::{CONFIG, Rationing, World};
use atf_domain::{Failure, Origin, Time};
use atf_drafts::find_or_create;
use atf_engine::{Reader, Record, Repository, State, Status};
use atf_platform::clock::{Clock, seconds};
use atf_platform::crypto::sha256_hex;
use atf_platform::{Trace, locked};
use futures::FutureExt;
use serde_json::Value;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// The invariant that a claim is there for.
pub const TWICE: &str = "it was sent more often than it was claimed";

pub struct Stage {
    pub reader: Reader,
    pub world: Arc<World>,
    pub table: Arc<Table>,
    pub role: Role,
    pub requests: Repository,
    pub trace: Trace,
    /// Each request as an approver was shown it, and when.
    pub approvals: RefCell<Vec<(State, Time)>>,
    /// Each send that may have arrived: its request, and which step or undoing it was.
    sent: RefCell<Vec<(String, String)>>,
    pub withdrawn: RefCell<Vec<String>>,
    pub edited: RefCell<Vec<String>>,
    /// In the order of their making, since the ids themselves are random.
    ids: RefCell<Vec<String>>,
}

impl Stage {
    pub fn new(reader: Reader, seed: u64, without_condition: bool) -> Rc<Self> {
        let world = World::new(seed);
        let claim = format!(
            r#""status":"{}""#,
            (reader.kind.status_name)(Status::Sending)
        );
        let table = Table::new(&world, without_condition.then_some(claim));
        let role = Role {
            world: world.clone(),
            requests: table.clone(),
            totals: Table::new(&world, None),
            executor: None,
            lookup: None,
        };
        Rc::new(Self {
            reader,
            requests: Repository::new(role.clone(), [reader]).with_evaluator(Rationing),
            role,
            world,
            table,
            trace: Trace::new(Duration::from_secs(3600)),
            approvals: RefCell::default(),
            sent: RefCell::default(),
            withdrawn: RefCell::default(),
            edited: RefCell::default(),
            ids: RefCell::default(),
        })
    }

    /// What draft intake does for a tool.
    pub async fn propose(&self, origin: Origin, key: &str, proposal: Value) -> Result<(), Failure> {
        let (proposal, caller) = (
            serde_json::from_value(proposal).unwrap(),
            (&origin, Some(key)),
        );
        let draft = find_or_create(
            &self.requests,
            self.reader,
            (&CONFIG, &self.trace),
            caller,
            &proposal,
        );
        draft.await.map(drop)
    }

    pub fn peek(&self, id: &str) -> Record {
        let stored = self.table.peek(&State::key(id)).unwrap();
        self.requests.read(&stored).unwrap().unwrap()
    }

    pub fn ids(&self) -> Vec<String> {
        let mut ids = self.ids.borrow_mut();
        let known = ids.len();
        for key in locked(&self.table.items).keys() {
            if key.sort == "record" && !ids.contains(&key.partition) {
                ids.push(key.partition.clone());
            }
        }
        ids[known..].sort_by_key(|id| self.peek(id).created_at);
        ids.clone()
    }

    /// What the sweeper's index offers.
    pub fn due(&self) -> Vec<String> {
        let due = self.requests.due(self.reader.kind, 100).now_or_never();
        let due = due.unwrap().unwrap();
        self.ids()
            .into_iter()
            .filter(|id| due.contains(id))
            .collect()
    }

    /// A write straight to the table, with or without a digest to match.
    pub fn edit(&self, id: &str, (old, new): (&str, &str)) {
        self.edited.borrow_mut().push(id.into());
        let mut items = locked(&self.table.items);
        let stored = &mut items.get_mut(&State::key(id)).unwrap().stored;
        let mut body: Value = serde_json::from_str(&stored.body).unwrap();
        let edited = body["canonical"].as_str().unwrap().replace(old, new);
        if self.world.pick(2) == 0 {
            body["digest"] = sha256_hex(edited.as_bytes()).into();
        }
        body["canonical"] = edited.into();
        (stored.body, stored.version) = (body.to_string(), stored.version + 1);
    }

    /// Notes a send, and gives how many there have been of this step.
    pub fn count_send(&self, id: &str, step: &str) -> usize {
        let (mut sent, send) = (self.sent.borrow_mut(), (id.to_owned(), step.to_owned()));
        sent.push(send.clone());
        sent.iter().filter(|it| **it == send).count()
    }

    pub fn was_sent(&self, id: &str) -> bool {
        self.sent.borrow().iter().any(|(sent, _)| sent == id)
    }

    /// Holds a POST to an approval that is still good, of content that `fits` what was posted.
    pub fn check_approval(&self, id: &str, fits: impl Fn(&State) -> bool) {
        let (world, record) = (&self.world, self.peek(id));
        // The console's and the step's own run times come on top of the token's life.
        let longest = seconds(record.rules(&CONFIG).approval_seconds + 28 + 60);
        let covers = |(shown, at): &(State, Time)| {
            shown.id == id && fits(shown) && world.now() < *at + longest
        };
        world.require(
            self.approvals.borrow().iter().any(covers),
            "a POST that nobody approved",
        );
        let approves = record.decision.as_ref().is_some_and(|it| it.approves());
        world.require(approves, "a POST against the decision");
    }
}
