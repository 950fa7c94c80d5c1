//! An action of three steps that exists only here: book a visit, reserve equipment, and order. Each
//! step, and each undoing, is a POST through the real delivery code to a system that misbehaves.

use crate::gateway::{self, Answer, Backend, reply};
use crate::role::Work;
use crate::scenario::Scenario;
use crate::stage::{Stage, TWICE};
use crate::world::{CONFIG, origin};
use async_trait::async_trait;
use atf_domain::{Failure, Time, config::Config, exposure::Exposure, order::Purchase};
use atf_drafts::find_or_create;
use atf_engine::{Action, Content, Context, Effect, Observation, Reader, Recheck};
use atf_engine::{Record, State, Status, view::View};
use atf_platform::clock::{Clock, seconds};
use atf_proposals::draft;
use atf_upstream::{Upstream, network::Outcome, tmf::orders::Approved};
use futures::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;

const STEPS: usize = 3;

#[derive(Deserialize)]
struct Installation {
    can_undo: bool,
    /// The step before which it no longer stands.
    stale_at: usize,
}

/// What the operator's system knows a step by.
fn marker(id: &str, step: usize, undoes: bool) -> String {
    format!("{id}.{step}.{undoes}")
}

fn present_marker(request: &State) -> String {
    marker(&request.id, request.step(), request.undoing().is_some())
}

impl Content for Installation {
    fn summary(&self) -> String {
        "Install a line.".into()
    }
}

#[async_trait(?Send)]
impl Action for Installation {
    fn view(&self, _: &Config) -> View {
        View::default()
    }

    fn exposure(&self) -> Option<Exposure> {
        Some(Exposure::default())
    }

    fn steps(&self) -> usize {
        STEPS
    }

    fn can_undo(&self) -> bool {
        self.can_undo
    }

    async fn recheck(&mut self, cx: &Context) -> Result<Recheck, Failure> {
        Ok(match cx.request.step() == self.stale_at {
            true => Recheck::Changed("The offer is gone.".into()),
            false => Recheck::Same,
        })
    }

    async fn prepare<'a>(&self, cx: &'a Context) -> Result<Effect<'a>, Failure> {
        let (prepared, marker) = (
            cx.upstream.prepare_order().await?,
            present_marker(cx.request),
        );
        let nothing = Purchase {
            lines: Vec::new(),
            installation: None,
            unchecked: Default::default(),
            details: None,
        };
        Ok(Effect::post("Scheduling", async move |claimed| {
            let step = Approved {
                draft: &marker,
                origin: &cx.request.origin,
                approved_at: cx.now(),
                purchase: &nothing,
            };
            cx.upstream.place_order(prepared, claimed, step, None).await
        }))
    }

    async fn observe(&mut self, cx: &Context) -> Result<Observation, Failure> {
        let listing = cx.upstream.orders_from(&present_marker(cx.request)).await?;
        Ok(Observation::of(&listing, |made| &made.id))
    }
}

struct System {
    stage: Rc<Stage>,
    /// Each with the time from which lists have it.
    made: RefCell<Vec<(Value, Time)>>,
}

impl System {
    fn has(&self, marker: &str) -> bool {
        (self.made.borrow().iter()).any(|(record, _)| record["externalId"] == marker)
    }

    /// The steps of a request that are done, and not undone.
    fn standing(&self, id: &str) -> Vec<usize> {
        let stands = |step: &usize| {
            self.has(&marker(id, *step, false)) && !self.has(&marker(id, *step, true))
        };
        (0..STEPS).filter(stands).collect()
    }
}

impl Backend for System {
    fn records(&self, _: &str) -> Vec<(Value, Time)> {
        self.made.borrow().clone()
    }

    fn post(&self, _: &str, body: &Value) -> Outcome {
        let (stage, world) = (&self.stage, &self.stage.world);
        let marker = body["externalId"].as_str().unwrap();
        let [id, step, undoes] = marker.split('.').collect::<Vec<_>>()[..] else {
            panic!("{marker}");
        };
        world.require(stage.count_send(id, marker) == 1, TWICE);
        let (step, undoes): (usize, bool) = (step.parse().unwrap(), undoes.parse().unwrap());
        let expected = Vec::from_iter(0..step + usize::from(undoes));
        world.require(
            self.standing(id) == expected,
            "a step or its undoing is out of order",
        );
        if !undoes {
            stage.check_approval(id, |shown| {
                shown.digest == stage.peek(id).digest || stage.edited.borrow().contains(&shown.id)
            });
        }

        let answer = Answer::any(world);
        // A refusal stands if nothing is listed a few seconds later.
        let lag = if answer.refused {
            3
        } else {
            world.choose(&[0, 0, 3, 500])
        };
        let mut record = body.clone();
        record["id"] = json!(format!("made-{}", self.made.borrow().len()));
        let made = answer
            .commits
            .then(|| (record.clone(), world.now() + seconds(lag)));
        self.made.borrow_mut().extend(made);
        answer.instead.unwrap_or(reply(201, &record))
    }
}

pub struct Visits {
    system: Rc<System>,
    upstream: Upstream,
}

impl Scenario for Visits {
    const READER: Reader = Reader::action::<Installation>(&draft::kind("installation", "in-", ""));
    const ENDS: &str = "submitted rejected expired stale failed needs_review undone told_of_a_step";

    fn new(stage: &Rc<Stage>) -> Self {
        let system = Rc::new(System {
            stage: stage.clone(),
            made: RefCell::default(),
        });
        let upstream = gateway::connect(&stage.world, system.clone());
        Self { system, upstream }
    }

    fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    fn request(&self) -> Work<'_> {
        let (stage, key) = (&self.system.stage, self.system.stage.world.pick(4));
        let proposal = json!({
            "fingerprint": key.to_string(), "can_undo": key > 0,
            "stale_at": stage.world.choose(&[1, 2, STEPS, STEPS]),
        });
        async move {
            let (origin, proposal) = (origin("c1"), serde_json::from_value(proposal).unwrap());
            let key = key.to_string();
            let caller = (&origin, Some(&*key));
            find_or_create(
                &stage.requests,
                Self::READER,
                (&CONFIG, &stage.trace),
                caller,
                &proposal,
            )
            .await
            .map(drop)
        }
        .boxed_local()
    }

    /// A person is slower than the slowest list.
    fn findings(&self) -> Option<Vec<String>> {
        let (made, since) = (
            self.system.made.borrow(),
            self.system.stage.world.now() - seconds(75),
        );
        let ids = made.iter().map(|(it, _)| it["id"].as_str().unwrap().into());
        made.iter()
            .all(|(_, listed)| *listed < since)
            .then(|| ids.collect())
    }

    fn judge(&self, request: &Record, _: &[Record]) -> Option<&'static str> {
        let (world, standing) = (&self.system.stage.world, self.system.standing(&request.id));
        match request.status() {
            Status::Done => world.require(standing.len() == STEPS, "done without all its steps"),
            Status::Review => return (!standing.is_empty()).then_some("told_of_a_step"),
            _ if request.settled_elsewhere => {}
            _ => world.require(
                standing.is_empty(),
                "it ended with a step standing, and nobody was told",
            ),
        }
        self.system
            .has(&marker(&request.id, 0, true))
            .then_some("undone")
    }
}
