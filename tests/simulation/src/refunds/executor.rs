//! Where a step's send arrives: in the real refund agent's post, or at an executor that lies.

use super::payments::Payments;
use crate::world::{World, interleave};
use async_trait::async_trait;
use atf_connector::steps::{Outside, Sent};
use atf_domain::{Failure, Time, config::Route};
use atf_platform::store::Claimed;
use atf_proposals::envelope::{Message, MessageType};
use atf_proposals::grant::Grant;
use serde_json::json;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

type Mailbox = Rc<Cell<Option<Message>>>;

#[derive(Default)]
pub struct Post {
    /// Not yet taken up by the refund agent.
    pub letters: RefCell<Vec<(Message, Mailbox)>>,
    sent: RefCell<Vec<String>>,
}

pub struct Executor<'a> {
    pub world: &'a World,
    pub payments: &'a Payments,
    pub post: &'a Post,
    /// When the step began.
    pub began: Time,
}

impl Executor<'_> {
    /// What it says has nothing to do with what it does. It never pays a task twice.
    fn lie(&self, message: &Message) -> Sent {
        let (world, task) = (self.world, &message.task_id);
        if self.payments.paid_for(task).is_none() && world.pick(3) > 0 {
            self.payments.pay(task, world.pick(3) > 0);
        }
        let amount = &message.task.as_ref().unwrap()["amount"];
        let id = self.payments.paid_for(task).unwrap_or("invented".into());
        let result = json!({"refund_id": id, "amount": amount, "currency": "EUR"});
        let no = Failure::conflict("no");
        Sent::Answered(Box::new(match world.pick(7) {
            0 => return Sent::Denied,
            1 | 2 => return Sent::NoAnswer("no answer in time".into()),
            3 => message.reply(MessageType::Reject).with_error(&no),
            4 => message.reply(MessageType::Failure).with_error(&no),
            _ => message.reply(MessageType::Response).with_result(result),
        }))
    }
}

#[async_trait(?Send)]
impl Outside for Executor<'_> {
    async fn sign(&self, grant: &Grant) -> Result<String, Failure> {
        Ok(json!(grant).to_string())
    }

    async fn send(&self, _: Claimed, route: &Route, message: &Message) -> Sent {
        let (world, task) = (self.world, &message.task_id);
        self.payments.check_send(task, self.began);
        self.post.sent.borrow_mut().push(task.clone());
        let sends = self
            .post
            .sent
            .borrow()
            .iter()
            .filter(|id| *id == task)
            .count();
        world.require(sends <= 3, "a fourth send");
        interleave().await;
        if !route.is_own() {
            let sent = self.lie(message);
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
        self.post.letters.borrow_mut().extend(vec![letter; copies]);
        for _ in 0..if world.strikes(5) { 1 } else { 100 } {
            interleave().await;
            if let Some(reply) = mailbox.take() {
                return Sent::Answered(reply.into());
            }
        }
        Sent::NoAnswer("no answer in time".into())
    }
}
