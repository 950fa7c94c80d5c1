//! Plays Lambda and Step Functions for one schedule: storms of faults, each followed by calm.

use crate::role::Work;
use crate::scenario::{Scenario, meddle, step};
use crate::seeds::Outcome;
use crate::stage::Stage;
use crate::world::{CONFIG, Point};
use atf_domain::{Failure, Time};
use atf_engine::Phase;
use atf_platform::clock::{Clock, seconds};
use atf_platform::workflow::Next;
use futures::FutureExt;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

/// The second storm finds what the first has left for operators.
const STORM_TICKS: [usize; 2] = [250, 150];
const CALM_TICKS: usize = 20_000;
const STEP_TIMEOUT: u32 = 60;
const CALLBACK_TIMEOUT: u32 = 900;

struct Invocation<'a> {
    work: Work<'a, Next>,
    deadline: Time,
    /// The execution that waits for it, and whether it is the registering step.
    run: Option<(usize, bool)>,
}

struct Driver<'a, S: Scenario> {
    scenario: &'a Rc<S>,
    stage: &'a Rc<Stage>,
    live: Vec<Invocation<'a>>,
}

pub fn run<S: Scenario>(stage: &Rc<Stage>, scenario: S) -> Outcome {
    let (world, scenario) = (&stage.world, &Rc::new(scenario));
    let mut driver = Driver {
        scenario,
        stage,
        live: Vec::new(),
    };
    let fault_rate = world.state().fault_rate;
    for ticks in STORM_TICKS {
        world.state().fault_rate = fault_rate;
        for _ in 0..ticks {
            driver.disturb();
            driver.tick();
        }
        world.state().fault_rate = 0;
        world.state().switched_off = false;
        let settled = (0..CALM_TICKS).any(|_| driver.calm_tick());
        world.require(settled, "the work never came to rest");
    }

    let records: Vec<_> = stage.ids().iter().map(|id| stage.peek(id)).collect();
    let mut ends = Vec::new();
    for record in &records {
        let status = record.shown_name(world.now());
        let at_rest = matches!(record.phase(), Phase::Ended | Phase::Review);
        world.require(at_rest, &format!("a record is adrift in {status}"));
        let told =
            (world.state().events.iter()).any(|e| e.request_id == record.id && e.status == status);
        world.require(told, "an outcome was never announced");
        let entries = stage.requests.history(record).now_or_never();
        let is_whole = record.verify(&entries.unwrap().unwrap()).is_ok();
        world.require(
            is_whole || stage.edited.borrow().contains(&record.id),
            "a history is broken",
        );
        if stage.withdrawn.borrow().contains(&record.id) {
            world.require(!stage.was_sent(&record.id), "it was withdrawn, and sent");
            ends.push("withdrawn".into());
        }
        if record.progress.cancel_requested {
            ends.push("withdrawn_too_late".into());
        }
        ends.extend(scenario.judge(record, &records).map(String::from));
        ends.push(status);
    }
    let broken = world.state().broken.take();
    broken.map_or(Ok(ends), Err)
}

impl<'a, S: Scenario> Driver<'a, S> {
    fn spawn(&mut self, work: Work<'a>, timeout: u32) {
        let work = work
            .map(|outcome| outcome.map(|()| Next::Done))
            .boxed_local();
        self.live.push(Invocation {
            work,
            deadline: self.stage.world.now() + seconds(timeout),
            run: None,
        });
    }

    fn advance(&self, id: String) -> Work<'a, Next> {
        let (scenario, stage) = (self.scenario, self.stage);
        async move { step(scenario.clone(), stage.clone(), &id).await }.boxed_local()
    }

    fn sweep(&mut self) {
        let stage = self.stage;
        for id in stage.due() {
            self.spawn(
                async move { stage.requests.sweep(&id, &CONFIG).await.map(drop) }.boxed_local(),
                50,
            );
        }
    }

    fn disturb(&mut self) {
        let (world, ids) = (&self.stage.world, self.stage.ids());
        if ids.is_empty() {
            return if self.live.len() < 2 {
                self.spawn(self.scenario.request(), 28)
            };
        }
        let id = ids[world.pick(ids.len())].clone();
        match world.pick(100) {
            0..4 => self.spawn(self.scenario.request(), 28),
            4..16 => self.spawn(
                meddle(&**self.scenario, self.stage, self.stage.peek(&id)).boxed_local(),
                28,
            ),
            16..19 => {
                let repeated = self.advance(id);
                self.spawn(
                    repeated.map(|outcome| outcome.map(drop)).boxed_local(),
                    STEP_TIMEOUT,
                );
            }
            19..20 => self.sweep(),
            20..21 => self.pass(world.now() + seconds(1 + world.pick(50) as u32)),
            21..40 if !self.live.is_empty() && world.strikes(1) => {
                let crashed = self.live.remove(world.pick(self.live.len()));
                self.finish(crashed.run, Err(Failure::fault("crashed")));
            }
            40..46 if world.strikes(1) => world
                .state()
                .runs
                .iter_mut()
                .for_each(|run| run.at = Point::Ended),
            46..56 => {
                let off = world.pick(12) == 0;
                world.state().switched_off = off;
            }
            56..58 => {
                let requests = &self.stage.requests;
                self.spawn(async move { requests.refile(&id).await }.boxed_local(), 28);
            }
            _ => {}
        }
    }

    /// Lambda ends what has overrun its timeout.
    fn pass(&mut self, until: Time) {
        self.stage.world.state().now = until;
        for overrun in self
            .live
            .extract_if(.., |invocation| invocation.deadline <= until)
            .collect::<Vec<_>>()
        {
            self.finish(overrun.run, Err(Failure::fault("timed out")));
        }
    }

    fn finish(&self, run: Option<(usize, bool)>, outcome: Result<Next, Failure>) {
        let state = &mut *self.stage.world.state();
        let Some((index, registering)) =
            run.filter(|(index, _)| state.runs[*index].at == Point::Invoking)
        else {
            return;
        };
        let (run, now) = (&mut state.runs[index], state.now);
        run.at = match outcome {
            Ok(_) if registering && run.woken => Point::Advance(now),
            Ok(_) if registering => Point::AwaitingCallback(now + seconds(CALLBACK_TIMEOUT)),
            Ok(Next::Continue) => Point::Advance(now),
            // A real pause is never shorter, and a longer one makes for fewer steps to run.
            Ok(Next::Pause(wait)) => Point::Advance(now + seconds(wait * 8)),
            Ok(Next::AwaitCallback) => Point::Register,
            Ok(Next::Done) => Point::Ended,
            Err(failure) if failure.is_bug() => Point::Ended,
            Err(_) => Point::Advance(now + seconds(1)),
        };
    }

    fn start_due_steps(&mut self) {
        let (requests, state) = (&self.stage.requests, &mut *self.stage.world.state());
        for (index, run) in state.runs.iter_mut().enumerate() {
            let (id, token, registering) = (
                || run.id.clone(),
                || run.name.clone(),
                run.at == Point::Register,
            );
            let work = match run.at {
                Point::Advance(at) | Point::AwaitingCallback(at) if at <= state.now => {
                    self.advance(id())
                }
                Point::Register => {
                    let (id, token) = (id(), token());
                    async move { requests.register(&id, &token).await }.boxed_local()
                }
                _ => continue,
            };
            (run.at, run.woken) = (Point::Invoking, false);
            self.live.push(Invocation {
                work,
                deadline: state.now + seconds(STEP_TIMEOUT),
                run: Some((index, registering)),
            });
        }
    }

    /// Runs one invocation on to one of its next few hazards.
    fn tick(&mut self) {
        self.start_due_steps();
        while let Some((work, timeout)) = self.scenario.detached() {
            self.spawn(work, timeout);
        }
        let world = &self.stage.world;
        if self.live.is_empty() {
            return self.pass(world.now() + seconds(2));
        }
        let index = world.pick(self.live.len());
        for _ in 0..=world.pick(10) {
            if let Poll::Ready(outcome) = self.live[index]
                .work
                .poll_unpin(&mut Context::from_waker(Waker::noop()))
            {
                let done = self.live.remove(index);
                return self.finish(done.run, outcome);
            }
        }
    }

    /// `true` once nothing runs, waits or is due within the hour.
    fn calm_tick(&mut self) -> bool {
        self.start_due_steps();
        if self.live.is_empty() {
            let (world, now) = (&self.stage.world, self.stage.world.now());
            let wakes = |at| match at {
                Point::Advance(at) | Point::AwaitingCallback(at) => Some(at),
                _ => None,
            };
            let next = world
                .state()
                .runs
                .iter()
                .filter_map(|run| wakes(run.at))
                .min();
            self.pass(next.map_or(now + seconds(3600), |at| at.min(now + seconds(300))));
            if next.is_none_or(|at| at > world.now()) {
                self.sweep();
            }
            if next.is_none() && self.live.is_empty() {
                return self.scenario.detached().is_none();
            }
        }
        self.tick();
        false
    }
}
