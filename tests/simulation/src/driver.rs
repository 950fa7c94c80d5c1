//! Plays Lambda and Step Functions for one schedule: storms of faults, each followed by calm.

use crate::Verdict;
use crate::table::Table;
use crate::world::{CONFIG, Stage, World};
use atf_domain::{Failure, Time};
use atf_platform::clock::{Clock, seconds};
use atf_platform::control::locked;
use atf_platform::workflow::Next;
use atf_proposals::{Book, Kind, Notices, Phase, Record, history};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use std::task::{Context, Poll, Waker};

/// The second storm finds what the first has left on operators' desks.
const STORM_TICKS: [usize; 2] = [250, 150];
const CALM_TICKS: usize = 20_000;
const STEP_TIMEOUT: u32 = 60;
const CALLBACK_TIMEOUT: u32 = 900;

pub type Work<'a, T = ()> = LocalBoxFuture<'a, Result<T, Failure>>;

pub trait Scenario {
    type Kind: Kind;

    fn stage(&self) -> &Setting<Self::Kind>;

    fn step(&self, record: Record<Self::Kind>) -> Work<'_, Next>;

    /// An agent's request.
    fn request(&self) -> Work<'_>;

    /// What some person or intruder does to a record that they have just read.
    fn meddle(&self, record: Record<Self::Kind>) -> Work<'_>;

    /// An invocation that a step has set off and that outlives it, with its timeout.
    fn detached(&self) -> Option<(Work<'_>, u32)> {
        None
    }

    /// What must hold of a record at rest, beside all the others.
    fn judge(&self, record: &Record<Self::Kind>, all: &[Record<Self::Kind>]);
}

pub struct Setting<K> {
    pub world: std::sync::Arc<World>,
    pub table: std::sync::Arc<Table>,
    pub book: Book<K>,
    pub trace: atf_platform::Trace,
    /// In the order of their making, since the ids themselves are random.
    ids: std::cell::RefCell<Vec<String>>,
}

impl<K: Kind> Setting<K> {
    pub fn new(seed: u64, unconditional: Option<&'static str>) -> Self {
        let world = World::new(seed);
        let table = Table::new(&world, unconditional);
        let book = Book::new(table.clone(), world.clone(), world.clone());
        Self {
            world,
            table,
            book,
            trace: atf_platform::Trace::new(std::time::Duration::from_secs(3600)),
            ids: Default::default(),
        }
    }

    pub fn notices(&self) -> Notices<'_> {
        Notices {
            events: &*self.world,
            urls: &CONFIG.urls,
        }
    }

    pub fn peek(&self, id: &str) -> Record<K> {
        self.table.record(id)
    }

    fn ids(&self) -> Vec<String> {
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
    fn due(&self) -> Vec<String> {
        let due = self.book.due(100).now_or_never().unwrap().unwrap();
        self.ids()
            .into_iter()
            .filter(|id| due.contains(id))
            .collect()
    }
}

struct Invocation<'a> {
    work: Work<'a, Next>,
    deadline: Time,
    /// The execution that waits for it, and whether it is the registering step.
    run: Option<(usize, bool)>,
}

struct Driver<'a, S: Scenario> {
    scenario: &'a S,
    stage: &'a Setting<S::Kind>,
    live: Vec<Invocation<'a>>,
}

pub fn run<S: Scenario>(scenario: &S) -> Verdict {
    let (stage, world) = (scenario.stage(), &scenario.stage().world);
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
    for record in &records {
        let status = S::Kind::outcome(record.status()).to_string();
        world.require(
            matches!(record.phase(), Phase::Ended | Phase::Review),
            &format!("a record is adrift in {status}"),
        );
        let told = world
            .state()
            .events
            .iter()
            .any(|e| e.request_id == record.id && e.status.eq_ignore_ascii_case(&status));
        world.require(told, "an outcome was never announced");
        let entries = stage
            .book
            .history(&record.id)
            .now_or_never()
            .unwrap()
            .unwrap();
        let edited = !record.is_intact() || entries[0].digest != record.digest;
        world.require(
            edited || history::verify(record, &entries).is_ok(),
            "a history is broken",
        );
        scenario.judge(record, &records);
    }
    let broken = world.state().broken.take();
    broken.map_or_else(
        || {
            Ok(records
                .iter()
                .map(|record| record.status().to_string())
                .collect())
        },
        Err,
    )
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
        let (scenario, book) = (self.scenario, &self.stage.book);
        async move { scenario.step(book.get(&id).await?).await }.boxed_local()
    }

    fn sweep(&mut self) {
        let stage = self.stage;
        for id in stage.due() {
            self.spawn(
                async move { stage.book.sweep(&id, &stage.notices()).await.map(drop) }
                    .boxed_local(),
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
            4..16 => self.spawn(self.scenario.meddle(self.stage.peek(&id)), 28),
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
                .for_each(|run| run.stage = Stage::Ended),
            46..56 => {
                let off = world.pick(12) == 0;
                world.state().switched_off = off;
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
            run.filter(|(index, _)| state.runs[*index].stage == Stage::Invoking)
        else {
            return;
        };
        let (run, now) = (&mut state.runs[index], state.now);
        run.stage = match outcome {
            Ok(_) if registering && run.woken => Stage::Advance(now),
            Ok(_) if registering => Stage::AwaitingCallback(now + seconds(CALLBACK_TIMEOUT)),
            Ok(Next::Continue) => Stage::Advance(now),
            // A real pause is never shorter, and a longer one makes for fewer steps to run.
            Ok(Next::Pause(wait)) => Stage::Advance(now + seconds(wait * 8)),
            Ok(Next::AwaitCallback) => Stage::Register,
            Ok(Next::Done) => Stage::Ended,
            Err(_) => Stage::Advance(now + seconds(1)),
        };
    }

    fn start_due_steps(&mut self) {
        let (book, state) = (&self.stage.book, &mut *self.stage.world.state());
        for (index, run) in state.runs.iter_mut().enumerate() {
            let (id, token, registering) = (
                || run.id.clone(),
                || run.name.clone(),
                run.stage == Stage::Register,
            );
            let work = match run.stage {
                Stage::Advance(at) | Stage::AwaitingCallback(at) if at <= state.now => {
                    self.advance(id())
                }
                Stage::Register => {
                    let (id, token) = (id(), token());
                    async move { book.register(&id, &token).await }.boxed_local()
                }
                _ => continue,
            };
            (run.stage, run.woken) = (Stage::Invoking, false);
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
            let wakes = |stage| match stage {
                Stage::Advance(at) | Stage::AwaitingCallback(at) => Some(at),
                _ => None,
            };
            let next = world
                .state()
                .runs
                .iter()
                .filter_map(|run| wakes(run.stage))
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
