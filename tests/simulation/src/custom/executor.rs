//! Where a custom action arrives. It does not deduplicate, and its look-up is true or silent.

use crate::stage::{Stage, TWICE};
use crate::world::{GRANT_KEYS, interleave};
use atf_domain::{Failure, Time};
use atf_engine::{Reply, read};
use atf_platform::clock::{Clock, seconds};
use atf_proposals::custom::CustomAction;
use atf_proposals::envelope::{Message, MessageType};
use atf_proposals::grant::{Grant, Permission};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Clone)]
pub struct Deed {
    request: String,
    reference: String,
    pub done_at: Option<Time>,
    /// Whether it has claimed success, if it has claimed anything.
    pub said: Option<bool>,
}

pub struct Executor {
    stage: Rc<Stage>,
    deeds: RefCell<Vec<Deed>>,
    /// Each with when it is posted.
    later: RefCell<Vec<(Time, Message)>>,
}

fn answer(reply: Message) -> Result<Reply, Failure> {
    Ok((200, json!(reply).to_string().into()))
}

impl Executor {
    pub fn new(stage: &Rc<Stage>) -> Self {
        Self {
            stage: stage.clone(),
            deeds: RefCell::default(),
            later: RefCell::default(),
        }
    }

    pub fn deed(&self, request: &str) -> Option<Deed> {
        self.deeds
            .borrow()
            .iter()
            .find(|it| it.request == request)
            .cloned()
    }

    pub fn references(&self) -> Vec<String> {
        self.deeds
            .borrow()
            .iter()
            .map(|it| it.reference.clone())
            .collect()
    }

    pub fn later_message(&self) -> Option<Message> {
        let (now, mut later) = (self.stage.world.now(), self.later.borrow_mut());
        let due = later.iter().position(|(at, _)| *at <= now)?;
        Some(later.remove(due).1)
    }

    fn granted(&self, message: &Message, permission: Permission) -> Grant {
        let verified = Grant::verify(message.grant.as_ref().unwrap(), "billing", &GRANT_KEYS);
        let (grant, signed) = verified.unwrap();
        self.stage
            .world
            .require(signed == permission, "a grant with another permission");
        grant
    }

    pub async fn receive(&self, message: Message) -> Result<Reply, Failure> {
        let (stage, world, id) = (&self.stage, &self.stage.world, &message.task_id);
        let grant = self.granted(&message, Permission::Action);
        world.require(self.deed(id).is_none(), TWICE);
        world.require(
            grant.intent != "credit" || grant.task["amount"] != "999",
            "an amount above its approver's limit",
        );
        stage.check_approval(id, |shown| {
            read::<CustomAction>(shown).unwrap().task.arguments["amount"] == grant.task["amount"]
        });

        let (lies, now) = (grant.intent == "credit", world.now());
        // A liar may act at any time, as long as its grant lasts.
        let at = now
            + seconds(if lies {
                world.choose(&[0, 0, 8, 30])
            } else {
                0
            });
        let done_at = (world.pick(3) > 0 && at.timestamp() < grant.exp).then_some(at);
        let succeeds = if lies {
            world.pick(2) == 0
        } else {
            done_at.is_some()
        };
        let reference = format!("adj-{}", self.deeds.borrow().len());
        let word = match (
            succeeds,
            world.choose(&[MessageType::Reject, MessageType::Failure]),
        ) {
            (true, _) => message
                .reply(MessageType::Response)
                .with_result(json!({"reference": reference})),
            (false, kind) => message.reply(kind).with_error(&Failure::conflict("no")),
        };
        let manner = world.pick(8);
        self.deeds.borrow_mut().push(Deed {
            request: id.clone(),
            reference,
            done_at,
            said: (manner > 2).then_some(succeeds),
        });
        if matches!(manner, 3 | 4) {
            let at = now + seconds(world.choose(&[0, 20, 200]));
            self.later.borrow_mut().push((at, word.clone()));
        }
        interleave().await;
        match manner {
            0 | 3 => Err(Failure::fault("no answer in time")),
            1 => Ok((world.choose(&[200, 500]), b"<html>".into())),
            2 | 4 => answer(message.reply(MessageType::Accept)),
            _ => answer(word),
        }
    }

    pub async fn look_up(&self, message: Message) -> Result<Reply, Failure> {
        let (world, grant) = (&self.stage.world, self.granted(&message, Permission::Read));
        world.hazard().await?;
        let deed = self.deed(grant.task["task_id"].as_str().unwrap());
        let done = deed.filter(|it| it.done_at.is_some_and(|at| at <= world.now()));
        let result = match done {
            _ if world.strikes(1) => Value::Null,
            Some(it) => json!({"status": "done", "result": {"reference": it.reference}}),
            None => json!({"status": "not_found"}),
        };
        interleave().await;
        answer(message.reply(MessageType::Response).with_result(result))
    }
}
