//! Two customers' drafts, some of which give up the same product or want the same slot.
//! People race to decide them, order
//! management misbehaves, and operators report whatever comes to mind.

mod calendar;
mod systems;

use crate::gateway;
use crate::role::Work;
use crate::scenario::Scenario;
use crate::stage::Stage;
use crate::world::origin;
use atf_domain::Id;
use atf_domain::order::{Action, Details, Purchase};
use atf_engine::{Reader, Record, Status};
use atf_ordering::{Facts, Item};
use atf_platform::clock::Clock;
use atf_proposals::order::{Order, READER};
use atf_upstream::Upstream;
use futures::FutureExt;
use serde_json::json;
use std::rc::Rc;
use systems::{CUSTOMERS, Systems};

pub struct Orders {
    stage: Rc<Stage>,
    systems: Rc<Systems>,
    upstream: Upstream,
}

fn order_id(draft: &Record) -> Option<&Id> {
    draft.get::<Order>().unwrap().submission.order_id.as_ref()
}

impl Scenario for Orders {
    const READER: Reader = READER;
    const ENDS: &str = "submitted rejected expired stale failed needs_review cancelled \
        visited visit_cancelled slot_gone suspended_beside_a_change resumed moved";
    const EDIT: (&str, &str) = (r#""quantity":1"#, r#""quantity":9"#);

    fn new(stage: &Rc<Stage>) -> Self {
        let systems = Rc::new(Systems::new(stage));
        Self {
            stage: stage.clone(),
            upstream: gateway::connect(&stage.world, systems.clone()),
            systems,
        }
    }

    fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    /// A person is slower than the slowest list.
    fn findings(&self) -> Option<Vec<String>> {
        self.systems.settled_orders()
    }

    fn request(&self) -> Work<'_> {
        let (stage, world) = (&self.stage, &self.stage.world);
        let origin = origin(CUSTOMERS[world.pick(5) / 4]);
        let (key, action, offer) = world.choose(&[
            ("a", Action::Add, Some("tv")),
            ("b", Action::Add, Some("tv")),
            ("c", Action::Change, Some("large")),
            ("d", Action::Remove, None),
            ("e", Action::Suspend, None),
            ("f", Action::Suspend, None),
            ("g", Action::Resume, None),
            ("move", Action::Move, None),
            ("visit-1", Action::Add, Some("fibre")),
            ("visit-2", Action::Add, Some("fibre")),
        ]);
        async move {
            let session =
                self.upstream
                    .for_service(&world.snapshot(), &stage.trace, Some(&origin.customer));
            let product = (action != Action::Add).then(|| format!("line-{}", origin.customer));
            let items = [Item {
                action,
                offer: offer.map(|id| id.parse().unwrap()),
                product: product.map(|id| id.parse().unwrap()),
                for_product: None,
                quantity: 1,
                answers: Vec::new(),
                parts: Vec::new(),
                is_complete: false,
            }];
            let facts = Facts::read(&session, &items, world.now().date_naive()).await?;
            let has_visit = key.starts_with("visit");
            let is_installed = has_visit || action == Action::Move;
            let mut purchase = Purchase {
                lines: facts.lines(&items, None)?,
                installation: is_installed.then(calendar::installation),
                unchecked: Default::default(),
                details: Some(Details {
                    visit: has_visit.then(calendar::window),
                    ..Details::default()
                }),
            };
            purchase.lines[0].installed = is_installed;
            if key == "b" {
                // As format 1 stored it.
                purchase.details = None;
            }
            let proposal = json!({"fingerprint": key, "purchase": purchase});
            stage.propose(origin, key, proposal).await
        }
        .boxed_local()
    }

    fn judge(&self, draft: &Record, all: &[Record]) -> Option<&'static str> {
        let (world, orders) = (&self.stage.world, self.systems.orders.borrow());
        let holders = |id: &str| {
            let holds = |other: &&Record| order_id(other).is_some_and(|it| it.as_str() == id);
            all.iter().filter(holds).count()
        };
        let own = orders.iter().find(|order| order.draft == draft.id);
        match (draft.status(), order_id(draft)) {
            (Status::Done, Some(id)) => {
                // Where the draft's id is dropped, a twin's order cannot be told from its own.
                let order = orders.iter().find(|order| order.id == id.as_str());
                let fits = order.is_some_and(|order| {
                    order.draft == draft.id || self.systems.is_twin(order, draft)
                });
                world.require(fits, "submitted with an order that is not its own");
                world.require(holders(id.as_str()) == 1, "one order for two drafts");
            }
            (Status::Review, _) => {}
            _ if draft.settled_elsewhere => {}
            (status, _) => {
                let lost = own.is_some_and(|order| holders(&order.id) == 0);
                world.require(
                    !lost && status != Status::Done,
                    &format!("{status:?}, though the order exists"),
                );
                let is_gone = draft
                    .reason
                    .as_ref()
                    .is_some_and(|why| why.as_str().contains("can no longer be ordered"));
                world.require(!is_gone, "an offer on sale was taken to be gone");
            }
        }
        let is_held_up = draft
            .reason
            .as_ref()
            .is_some_and(|it| it.as_str().contains("already changing"));
        let action = draft.get::<Order>().unwrap().purchase.lines[0].action;
        world.require(
            !(is_held_up && action == Action::Suspend),
            "a hold blocked a suspension",
        );
        let mark = match action {
            Action::Suspend if own.is_some_and(|it| it.met_a_change) => {
                Some("suspended_beside_a_change")
            }
            Action::Resume => own.map(|_| "resumed"),
            Action::Move => own.map(|_| "moved"),
            _ => None,
        };
        mark.or_else(|| self.systems.calendar.judge(draft))
    }
}
