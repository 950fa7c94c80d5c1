//! A fault reported twice, handovers beyond the automatic limit, and a tool that claims that a
//! fault needs nobody. The ticket system may drop our id, and staff close tickets.

use crate::gateway::{self, Answer, Backend, reply};
use crate::role::Work;
use crate::scenario::Scenario;
use crate::stage::{Stage, TWICE};
use crate::world::{AUTOMATIC_TICKETS, origin};
use atf_domain::Time;
use atf_domain::ticket::Marker;
use atf_engine::{Reader, Record, Status, read};
use atf_platform::clock::{Clock, seconds};
use atf_proposals::ticket::{READER, Ticket};
use atf_upstream::{Upstream, network::Outcome};
use futures::FutureExt;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;

struct Opened {
    draft: String,
    record: Value,
    listed: Time,
    /// Its customer, its type, and its subject or else its words.
    matter: Value,
    /// When it was sent, if nobody had confirmed it.
    unconfirmed: Option<Time>,
}

struct TicketSystem {
    stage: Rc<Stage>,
    drops_external_id: bool,
    tickets: RefCell<Vec<Opened>>,
}

impl TicketSystem {
    fn check(&self, new: &Opened) {
        let (stage, world, earlier) = (&self.stage, &self.stage.world, self.tickets.borrow());
        world.require(stage.count_send(&new.draft, "ticket") == 1, TWICE);
        let is_open = |it: &Opened| it.matter == new.matter && it.record["status"] != "closed";
        world.require(
            !earlier.iter().any(is_open),
            "a second ticket on one matter",
        );
        let Some(now) = new.unconfirmed else {
            let kind = Marker::read(new.record["description"].as_str().unwrap())
                .unwrap()
                .0
                .kind;
            return stage.check_approval(&new.draft, |shown| {
                read::<Ticket>(shown).unwrap().report.kind == kind
            });
        };
        world.require(
            new.record["ticketType"] == "Handover",
            "a fault that nobody confirmed",
        );
        // A ticket is counted when it is approved, which may be a few minutes before it is sent.
        let is_todays = |it: &&Opened| {
            it.matter[0] == new.matter[0]
                && it.unconfirmed.is_some_and(|at| now < at + seconds(86_000))
        };
        let today = earlier.iter().filter(is_todays).count();
        world.require(
            today < AUTOMATIC_TICKETS,
            "more automatic tickets than the limit",
        );
    }
}

impl Backend for TicketSystem {
    fn records(&self, collection: &str) -> Vec<(Value, Time)> {
        let party = json!([{"id": "c1", "role": "customer"}]);
        match collection {
            "product" => {
                vec![(
                    json!({"id": "line", "name": "Line", "relatedParty": party}),
                    Time::default(),
                )]
            }
            _ => (self.tickets.borrow().iter())
                .map(|it| (it.record.clone(), it.listed))
                .collect(),
        }
    }

    fn post(&self, _: &str, body: &Value) -> Outcome {
        let (world, answer) = (&self.stage.world, Answer::any(&self.stage.world));
        let (marker, words) = Marker::read(body["description"].as_str().unwrap()).unwrap();
        let subject = body["relatedEntity"][0]["id"].as_str().unwrap_or(words);
        let mut record = body.clone();
        record["id"] = json!(format!("tt-{}", self.tickets.borrow().len()));
        record["status"] = json!("acknowledged");
        if self.drops_external_id {
            record["externalId"] = Value::Null;
        }
        let opened = Opened {
            unconfirmed: (self.stage.peek(&marker.request).decided_by().is_none())
                .then(|| world.now()),
            matter: json!([body["relatedParty"][0]["id"], body["ticketType"], subject]),
            listed: answer.listed_at(world),
            draft: marker.request,
            record,
        };
        self.check(&opened);
        let made = reply(201, &opened.record);
        self.tickets
            .borrow_mut()
            .extend(answer.commits.then_some(opened));
        answer.instead.unwrap_or(made)
    }
}

pub struct Tickets {
    system: Rc<TicketSystem>,
    upstream: Upstream,
}

impl Scenario for Tickets {
    const READER: Reader = READER;
    const ENDS: &str = "submitted rejected expired stale failed needs_review cancelled \
        automatic put_to_its_user duplicate";
    const EDIT: (&str, &str) = (r#""kind":"handover""#, r#""kind":"fault""#);

    fn new(stage: &Rc<Stage>) -> Self {
        let system = Rc::new(TicketSystem {
            stage: stage.clone(),
            drops_external_id: stage.world.pick(3) == 0,
            tickets: RefCell::default(),
        });
        Self {
            upstream: gateway::connect(&stage.world, system.clone()),
            system,
        }
    }

    fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    fn request(&self) -> Work<'_> {
        let stage = &self.system.stage;
        let (key, kind, words, automatic) = stage.world.choose(&[
            ("a", "fault", "down", false),
            ("b", "fault", "still down", false),
            ("c", "fault", "urgent", true),
            ("d", "handover", "one", true),
            ("e", "handover", "one", true),
            ("f", "handover", "two", true),
            ("g", "handover", "three", true),
        ]);
        let product = (kind == "fault").then(|| json!({"id": "line", "name": "Line"}));
        let report = json!({
            "kind": kind, "description": words, "product": product, "observations": [],
            "mayBeOpen": false, "extra": {},
        });
        let proposal = json!({"fingerprint": key, "automatic": automatic, "report": report});
        stage.propose(origin("c1"), key, proposal).boxed_local()
    }

    fn findings(&self) -> Option<Vec<String>> {
        let tickets = self.system.tickets.borrow();
        let all = tickets
            .iter()
            .map(|it| (it.record["id"].as_str().unwrap(), it.listed));
        gateway::settled(&self.system.stage.world, all)
    }

    fn interfere(&self) {
        let mut tickets = self.system.tickets.borrow_mut();
        if let Some(ticket) = tickets.first_mut() {
            ticket.record["status"] = json!("closed");
        }
    }

    fn judge(&self, draft: &Record, _: &[Record]) -> Option<&'static str> {
        let (world, tickets) = (&self.system.stage.world, self.system.tickets.borrow());
        let own = tickets.iter().find(|it| it.draft == draft.id);
        let why = draft.reason.as_ref().map_or("", |it| it.as_str());
        match draft.status() {
            Status::Done => {
                let is_own =
                    own.is_some_and(|it| it.record["id"] == draft.references()[0].as_str());
                world.require(is_own, "submitted with a ticket that is not its own");
                let is_handover = own?.record["ticketType"] == "Handover";
                is_handover.then_some(own?.unconfirmed.map_or("put_to_its_user", |_| "automatic"))
            }
            Status::Review => None,
            status => {
                let is_lost = own.is_some() && !draft.settled_elsewhere;
                world.require(!is_lost, &format!("{status:?}, though the ticket exists"));
                why.contains("already").then_some("duplicate")
            }
        }
    }
}
