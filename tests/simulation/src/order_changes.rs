//! One open order, which two drafts want cancelled and two want at another time. Its state lags,
//! and order management may refuse a cancellation that it has taken.

use crate::gateway::{self, Answer, Backend, reply};
use crate::role::Work;
use crate::scenario::Scenario;
use crate::stage::{Stage, TWICE};
use crate::world::origin;
use atf_domain::Time;
use atf_domain::order::{ChangeRequest, Window};
use atf_engine::{Reader, Record, State, Status, read};
use atf_ordering::placed;
use atf_platform::clock::Clock;
use atf_proposals::order_change::{OrderChange, READER};
use atf_upstream::{Upstream, network::Outcome};
use futures::FutureExt;
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The visit is on day 1. Each draft that moves it has a day of its own.
fn window(day: u32) -> Window {
    let at = |hour| format!("2100-01-0{day}T{hour}:00:00Z");
    serde_json::from_value(json!({"start": at(10), "end": at(12)})).unwrap()
}

fn period(window: Window) -> Value {
    json!({"startDateTime": window.start, "endDateTime": window.end})
}

fn request(draft: &State) -> ChangeRequest {
    read::<OrderChange>(draft).unwrap().change.request
}

struct Cancellation {
    draft: String,
    is_refused: bool,
    /// From then on it is listed, and shows in the order's state.
    shown: Time,
}

struct Systems {
    stage: Rc<Stage>,
    cancellations: RefCell<Vec<Cancellation>>,
    visit: Cell<Window>,
    /// The drafts that have moved it.
    movers: RefCell<Vec<String>>,
}

impl Systems {
    fn visit(&self) -> Value {
        json!({"id": "v", "status": "confirmed", "validFor": period(self.visit.get())})
    }

    fn task(&self, task: &Cancellation) -> Value {
        json!({
            "id": task.draft, "productOrder": {"id": "o"},
            "state": if task.is_refused { "terminatedWithError" } else { "inProgress" },
            "cancellationReason": format!("Asked. [{}]", task.draft),
        })
    }

    fn cancel(&self, body: &Value) -> Outcome {
        let (stage, world) = (&self.stage, &self.stage.world);
        let reason = body["cancellationReason"].as_str().unwrap();
        let draft = reason.rsplit('[').next().unwrap().trim_end_matches(']');
        stage.check_approval(draft, |shown| request(shown) == ChangeRequest::Cancel);
        world.require(stage.count_send(draft, "cancellation") == 1, TWICE);
        let is_first = self.cancellations.borrow().iter().all(|it| it.is_refused);
        world.require(is_first, "an order was cancelled twice");
        let answer = Answer::any(world);
        let (is_refused, shown) = (world.pick(4) == 0, answer.listed_at(world));
        let task = Cancellation {
            draft: draft.into(),
            is_refused,
            shown,
        };
        let made = reply(201, &self.task(&task));
        self.cancellations
            .borrow_mut()
            .extend(answer.commits.then_some(task));
        answer.instead.unwrap_or(made)
    }

    fn reschedule(&self, body: &Value) -> Outcome {
        let (stage, world) = (&self.stage, &self.stage.world);
        let new = (2..=3)
            .map(window)
            .find(|it| period(*it) == body["validFor"])
            .unwrap();
        let moves = |draft: &State| match request(draft) {
            ChangeRequest::Reschedule { from, to, .. } if to == new => Some(from),
            _ => None,
        };
        let ids = stage.ids();
        let draft = ids
            .iter()
            .find(|id| moves(&stage.peek(id)).is_some())
            .unwrap();
        world.require(stage.count_send(draft, "visit") == 1, TWICE);
        stage.check_approval(draft, |shown| moves(shown) == Some(self.visit.get()));
        let answer = Answer::any(world);
        if answer.commits {
            self.visit.set(new);
            self.movers.borrow_mut().push(draft.clone());
        }
        answer.instead.unwrap_or(reply(200, &self.visit()))
    }
}

impl Backend for Systems {
    fn records(&self, collection: &str) -> Vec<(Value, Time)> {
        let (tasks, now) = (self.cancellations.borrow(), self.stage.world.now());
        let is_cancelled = tasks.iter().any(|it| !it.is_refused && it.shown <= now);
        let order = json!({
            "id": "o", "state": if is_cancelled { "cancelled" } else { "inProgress" },
            "relatedParty": [{"id": "c1", "role": "customer"}],
            "productOrderItem": [{"productOffering": {"name": "Fibre"}, "appointment": "v"}],
        });
        match collection {
            "productOrder" => vec![(order, Time::default())],
            "appointment" => vec![(self.visit(), Time::default())],
            _ => tasks.iter().map(|it| (self.task(it), it.shown)).collect(),
        }
    }

    fn post(&self, path: &str, body: &Value) -> Outcome {
        let free = (1..=3).map(|day| json!({"validFor": period(window(day))}));
        match path {
            "searchTimeSlot" => reply(
                201,
                &json!({"id": "s", "status": "done", "availableTimeSlot": Vec::from_iter(free)}),
            ),
            "cancelProductOrder" => self.cancel(body),
            _ => self.reschedule(body),
        }
    }
}

pub struct OrderChanges {
    systems: Rc<Systems>,
    upstream: Upstream,
}

impl Scenario for OrderChanges {
    const READER: Reader = READER;
    const ENDS: &str = "submitted rejected expired stale failed needs_review cancelled \
        asked_to_cancel moved";
    const EDIT: (&str, &str) = (r#""items":["Fibre"]"#, r#""items":["Trifle"]"#);

    fn new(stage: &Rc<Stage>) -> Self {
        let systems = Rc::new(Systems {
            stage: stage.clone(),
            cancellations: RefCell::default(),
            visit: Cell::new(window(1)),
            movers: RefCell::default(),
        });
        Self {
            upstream: gateway::connect(&stage.world, systems.clone()),
            systems,
        }
    }

    fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    fn request(&self) -> Work<'_> {
        let (stage, world) = (&self.systems.stage, &self.systems.stage.world);
        let (key, day) = world.choose(&[("a", None), ("b", None), ("c", Some(2)), ("d", Some(3))]);
        async move {
            let origin = origin("c1");
            let session =
                self.upstream
                    .for_service(&world.snapshot(), &stage.trace, Some(&origin.customer));
            let Some(order) = session.order(&"o".parse().unwrap()).await? else {
                return Ok(());
            };
            let change =
                placed::change(&session, &order, (day.map(window), None), world.now()).await?;
            stage
                .propose(origin, key, json!({"fingerprint": key, "change": change}))
                .await
        }
        .boxed_local()
    }

    fn findings(&self) -> Option<Vec<String>> {
        let tasks = self.systems.cancellations.borrow();
        let settled = gateway::settled(
            &self.systems.stage.world,
            tasks.iter().map(|it| ("v", it.shown)),
        );
        settled.map(|wrong| [wrong, vec!["o".into()]].concat())
    }

    fn judge(&self, draft: &Record, _: &[Record]) -> Option<&'static str> {
        let (world, tasks) = (
            &self.systems.stage.world,
            self.systems.cancellations.borrow(),
        );
        let has_effect = self.systems.movers.borrow().contains(&draft.id)
            || tasks
                .iter()
                .any(|it| it.draft == draft.id && !it.is_refused);
        match (draft.status(), request(draft)) {
            // Another draft's cancellation serves as well as its own.
            (Status::Done, ChangeRequest::Cancel) => {
                world.require(
                    tasks.iter().any(|it| !it.is_refused),
                    "submitted, and never taken",
                );
                Some("asked_to_cancel")
            }
            (Status::Done, _) => {
                world.require(has_effect, "submitted, and the visit was not moved");
                Some("moved")
            }
            (status, _) => {
                let is_told = status == Status::Review || draft.settled_elsewhere;
                world.require(
                    is_told || !has_effect,
                    &format!("{status:?}, though it took effect"),
                );
                None
            }
        }
    }
}
