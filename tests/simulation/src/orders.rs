//! Two customers' drafts, some of which give up the same product. People race to decide them, order
//! management misbehaves, and operators report whatever comes to mind.

mod systems;

use crate::driver::{self, Scenario, Setting, Work};
use crate::world::{CONFIG, KEYS, human, origin};
use crate::{Verdict, gateway};
use atf_approvals::intake::find_or_create;
use atf_approvals::submission::Submission;
use atf_domain::Id;
use atf_domain::order::{Action, DraftStatus, Line, Purchase};
use atf_platform::clock::{Clock, seconds};
use atf_platform::control::locked;
use atf_platform::crypto::sha256_hex;
use atf_platform::workflow::Next;
use atf_proposals::approval::Verdict as Decision;
use atf_proposals::{Book, Record, Resolution, draft::Draft};
use atf_registry::tools::draft_order::Proposal;
use atf_upstream::Upstream;
use futures::FutureExt;
use serde_json::Value;
use std::collections::BTreeSet;
use std::rc::Rc;
use systems::{CUSTOMERS, Systems};

struct Orders {
    stage: Setting<Draft>,
    systems: Rc<Systems>,
    upstream: Upstream,
}

pub fn schedule(seed: u64, without_condition: bool) -> Verdict {
    let stage = Setting::new(
        seed,
        without_condition.then_some(r#""status":"submitting""#),
    );
    let systems = Rc::new(Systems::new(&stage));
    let upstream = gateway::connect(&stage.world, systems.clone());
    driver::run(&Orders {
        stage,
        systems,
        upstream,
    })
}

impl Orders {
    /// A write straight to the table, with or without a digest to match.
    fn edit(&self, id: &str) {
        let mut items = locked(&self.stage.table.items);
        let stored = &mut items.get_mut(&Book::<Draft>::key(id)).unwrap().stored;
        let mut body: Value = serde_json::from_str(&stored.body).unwrap();
        let edited = body["canonical"]
            .as_str()
            .unwrap()
            .replace(r#""quantity":1"#, r#""quantity":9"#);
        if self.stage.world.pick(2) == 0 {
            body["digest"] = sha256_hex(edited.as_bytes()).into();
        }
        body["canonical"] = edited.into();
        (stored.body, stored.version) = (body.to_string(), stored.version + 1);
    }

    /// Any order at all, or none. A person is slower than the slowest list.
    fn report(&self) -> Option<Resolution> {
        let (world, ids) = (&self.stage.world, self.systems.settled_orders()?);
        let found = (world.pick(3) > 0).then(|| world.choose(&ids).parse().unwrap());
        let settled_elsewhere = found.is_none() && world.pick(6) == 0;
        Some(Resolution {
            found,
            settled_elsewhere,
            ..Resolution::default()
        })
    }
}

impl Scenario for Orders {
    type Kind = Draft;

    fn stage(&self) -> &Setting<Draft> {
        &self.stage
    }

    fn step(&self, draft: Record<Draft>) -> Work<'_, Next> {
        async move {
            let (stage, customer) = (&self.stage, Some(&draft.origin().customer));
            let submission = Submission {
                book: &stage.book,
                upstream: &self.upstream.for_service(
                    &stage.world.snapshot(),
                    &stage.trace,
                    customer,
                ),
                keys: &KEYS,
                notices: stage.notices(),
                trace: &stage.trace,
            };
            submission.advance(draft).await
        }
        .boxed_local()
    }

    fn request(&self) -> Work<'_> {
        let (stage, world) = (&self.stage, &self.stage.world);
        let origin = origin(CUSTOMERS[world.pick(5) / 4]);
        let (key, action, offer) = world.choose(&[
            ("a", Action::Add, Some("tv")),
            ("b", Action::Add, Some("tv")),
            ("c", Action::Change, Some("large")),
            ("d", Action::Remove, None),
        ]);
        async move {
            let session =
                self.upstream
                    .for_service(&world.snapshot(), &stage.trace, Some(&origin.customer));
            let ids = |id: Option<String>| -> BTreeSet<Id> {
                id.iter().map(|id| id.parse().unwrap()).collect()
            };
            let product = (action != Action::Add).then(|| format!("line-{}", origin.customer));
            let offers = session.offers_by_id(&ids(offer.map(Into::into))).await?;
            let mut products = session.requested_products(&ids(product)).await?;
            session.price(&mut products).await;
            let line = Line {
                action,
                quantity: 1,
                offer: offers.first().map(|offer| offer.priced.clone()),
                product: products.first().map(|product| product.priced.clone()),
                former_offer: products.first().and_then(|product| product.offer.clone()),
                installed: false,
                bound: products.first().map(|product| product.is_bound),
                choices_unchecked: false,
            };
            let purchase = Purchase {
                lines: vec![line],
                installation: None,
            };
            let proposal = Proposal {
                fingerprint: key.into(),
                purchase: Some(purchase),
            };
            find_or_create(&stage.book, &CONFIG, &origin, Some(key), &proposal)
                .await
                .map(drop)
        }
        .boxed_local()
    }

    fn meddle(&self, seen: Record<Draft>) -> Work<'_> {
        let (book, world) = (&self.stage.book, &self.stage.world);
        let (choice, person) = (world.pick(60), human(["a", "b"][world.pick(2)]));
        async move {
            let roles = &BTreeSet::new();
            let decision = match choice {
                _ if seen.status() == DraftStatus::NeedsReview => {
                    return match self.report() {
                        Some(report) => book.resolve(&seen.id, report).await.map(drop),
                        None => Ok(()),
                    };
                }
                0 => {
                    self.edit(&seen.id);
                    return Ok(());
                }
                1..6 => Decision::Reject,
                _ => {
                    let approval = (seen.id.clone(), seen.content.purchase.clone(), world.now());
                    self.systems.approvals.borrow_mut().push(approval);
                    let lifetime = seconds(CONFIG.orders.approval_seconds);
                    Decision::Approve {
                        keys: &KEYS,
                        lifetime,
                        roles,
                    }
                }
            };
            book.decide(&seen, &seen.digest, &person, decision, None)
                .await
                .map(drop)
        }
        .boxed_local()
    }

    fn judge(&self, draft: &Record<Draft>, all: &[Record<Draft>]) {
        let (world, orders) = (&self.stage.world, self.systems.orders.borrow());
        let holders = |id: &str| {
            let holds = |other: &&Record<Draft>| {
                other
                    .progress
                    .order_id
                    .as_ref()
                    .is_some_and(|it| it.as_str() == id)
            };
            all.iter().filter(holds).count()
        };
        let own = orders.iter().find(|order| order.draft == draft.id);
        match (draft.status(), &draft.progress.order_id) {
            (DraftStatus::Submitted, Some(id)) => {
                // Where the draft's id is dropped, a twin's order cannot be told from its own.
                let order = orders.iter().find(|order| order.id == id.as_str());
                let fits = order.is_some_and(|order| {
                    order.draft == draft.id || self.systems.is_twin(order, draft)
                });
                world.require(fits, "submitted with an order that is not its own");
                world.require(holders(id.as_str()) == 1, "one order for two drafts");
            }
            (DraftStatus::NeedsReview, _) => {}
            _ if draft.settled_elsewhere => {}
            (status, _) => {
                let lost = own.is_some_and(|order| holders(&order.id) == 0);
                world.require(
                    !lost && status != DraftStatus::Submitted,
                    &format!("{status}, though the order exists"),
                );
                let is_gone = draft
                    .reason
                    .as_ref()
                    .is_some_and(|why| why.as_str().contains("can no longer be ordered"));
                world.require(!is_gone, "an offer on sale was taken to be gone");
            }
        }
    }
}
