//! Where a step's send arrives: in the real refund agent's post, or at an executor that lies.

use super::payments::Payments;
use crate::world::{World, interleave};
use atf_domain::{Failure, Time, config::Route};
use atf_proposals::envelope::{Message, MessageType};
use serde_json::json;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

type Mailbox = Rc<Cell<Option<Message>>>;
type Answer = Result<(u16, Vec<u8>), Failure>;

pub struct Executor {
    world: Arc<World>,
    payments: Rc<Payments>,
    /// Not yet taken up by the refund agent.
    pub letters: RefCell<Vec<(Message, Mailbox)>>,
}

fn answer(reply: Message) -> Answer {
    Ok((200, json!(reply).to_string().into()))
}

impl Executor {
    pub fn new(world: &Arc<World>, payments: &Rc<Payments>) -> Self {
        Self {
            world: world.clone(),
            payments: payments.clone(),
            letters: RefCell::default(),
        }
    }

    /// What it says has nothing to do with what it does. It never pays a task twice.
    fn lie(&self, message: &Message) -> Answer {
        let (world, task) = (&self.world, &message.task_id);
        if self.payments.paid_for(task).is_none() && world.pick(3) > 0 {
            self.payments.pay(task, world.pick(3) > 0);
        }
        let amount = &message.task.as_ref().unwrap()["amount"];
        let id = self.payments.paid_for(task).unwrap_or("invented".into());
        let result = json!({"refund_id": id, "amount": amount, "currency": "EUR"});
        let no = Failure::conflict("no");
        answer(match world.pick(7) {
            0 => return Ok((403, Vec::new())),
            1 | 2 => return Err(Failure::fault("no answer in time")),
            3 => message.reply(MessageType::Reject).with_error(&no),
            4 => message.reply(MessageType::Failure).with_error(&no),
            _ => message.reply(MessageType::Response).with_result(result),
        })
    }

    pub async fn send(&self, route: &Route, message: Message, began: Time) -> Answer {
        let world = &self.world;
        self.payments.check_send(&message.task_id, began);
        interleave().await;
        if !route.is_own() {
            let sent = self.lie(&message);
            interleave().await;
            return sent;
        }
        let mailbox = Mailbox::default();
        // It may be lost on its way, or arrive twice.
        let copies = if world.strikes(4) {
            world.choose(&[0, 2])
        } else {
            1
        };
        let letter = (message.clone(), mailbox.clone());
        self.letters.borrow_mut().extend(vec![letter; copies]);
        for _ in 0..if world.strikes(5) { 1 } else { 100 } {
            interleave().await;
            if let Some(reply) = mailbox.take() {
                return answer(reply);
            }
        }
        Err(Failure::fault("no answer in time"))
    }
}
