//! Taking a quota's calls in blocks, so that a busy instance seldom writes.
//!
//! A block is counted before any of it is used, so no quota over-admits. An instance may never use
//! the rest of its block. So each counter also records its spare calls, those handed out and not
//! yet reported as used, and a block is granted only while they stay within a twentieth of the
//! limit. A full counter has therefore admitted at least 95% of it.

use atf_domain::{Failure, Time};
use atf_platform::store::Take;
use futures::future::join;
use std::mem;

pub(super) const WINDOW: i64 = 60;
/// A block is sized to last this long. It is a twentieth of the window, so all instances' blocks
/// fit in a quota's spare calls whenever their traffic fits in the quota.
const SPAN_MS: i64 = WINDOW * 1000 / SPARE_SHARE as i64;
const SPARE_SHARE: u32 = 20;

pub(super) fn window_of(time: Time) -> i64 {
    time.timestamp() / WINDOW
}

pub(super) fn most_spare(limit: u32) -> u32 {
    limit / SPARE_SHARE
}

/// Calls that are counted already.
#[derive(Default)]
struct Block {
    left: u32,
    /// How many of them the counters record as spare.
    spare: u32,
}

impl Block {
    fn of(spare: u32) -> Self {
        Self { left: spare, spare }
    }
}

/// What one instance holds of one item's counters.
#[derive(Default)]
pub(super) struct Lease {
    window: i64,
    held: Block,
    for_next_window: Block,
    last_size: u32,
    last_write_ms: i64,
    calls_since: u32,
    /// A refused block costs a write too, so none is asked for until this time.
    pause_until_ms: i64,
}

impl Lease {
    /// Counts one call, or gives the position of a counter that is full. `write` does the same
    /// for a window's item, and `limit` is the lowest of its counters'.
    pub async fn take(
        &mut self,
        now: Time,
        limit: u32,
        write: impl AsyncFn(i64, Take) -> Result<Option<usize>, Failure>,
    ) -> Result<Option<usize>, Failure> {
        let (window, now_ms) = (window_of(now), now.timestamp_millis());
        self.enter(window);
        self.calls_since += 1;
        if self.held.left > 0 {
            self.held.left -= 1;
            return Ok(None);
        }

        // What would outlast this window is taken from the next. Otherwise every instance would
        // write in the first moment of each minute.
        let size = self.next_size(now_ms, limit);
        let outlasting_ms = now_ms + SPAN_MS - (window + 1) * WINDOW * 1000;
        let ahead = scaled(size, outlasting_ms, SPAN_MS).min(size - 1);
        let (calls, spent) = (size - ahead, mem::take(&mut self.held).spare);
        let take = |calls, spare, spent| Take {
            calls,
            spare,
            spent,
        };
        let in_advance = async {
            let is_wanted = ahead > 0 && self.for_next_window.left == 0;
            is_wanted && matches!(write(window + 1, take(ahead, ahead, 0)).await, Ok(None))
        };
        let wanted = take(calls, calls - 1, spent);
        let (full, is_ahead) = join(write(window, wanted), in_advance).await;
        if is_ahead {
            self.for_next_window = Block::of(ahead);
        }
        match full {
            Ok(None) => {
                self.held = Block::of(calls - 1);
                return Ok(None);
            }
            Ok(Some(_)) if calls > 1 => self.held.spare = spent,
            // It may have been counted, so it is not repeated, and `spent` is not reported again.
            Err(_) if !wanted.is_single() => {}
            outcome => return outcome,
        }
        self.pause_until_ms = now_ms + SPAN_MS;
        write(window, Take::SINGLE).await
    }

    fn enter(&mut self, window: i64) {
        if window != self.window {
            let next = mem::take(&mut self.for_next_window);
            let is_next = window == self.window + 1;
            self.held = if is_next { next } else { Block::default() };
            self.window = window;
        }
    }

    /// The calls to expect in a span at the recent pace. It grows at most fourfold, since a few calls
    /// close together say little.
    fn next_size(&mut self, now_ms: i64, limit: u32) -> u32 {
        let elapsed_ms = now_ms - mem::replace(&mut self.last_write_ms, now_ms);
        let expected = scaled(mem::take(&mut self.calls_since), SPAN_MS, elapsed_ms.max(1));
        let most = match now_ms < self.pause_until_ms {
            true => 1,
            false => most_spare(limit).min(self.last_size.saturating_mul(4)),
        };
        self.last_size = expected.min(most).max(1);
        self.last_size
    }
}

/// `count * part / whole`, to the nearest whole number, and never below zero.
fn scaled(count: u32, part: i64, whole: i64) -> u32 {
    let exact = (i64::from(count) * part.max(0) + whole / 2) / whole;
    u32::try_from(exact).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests;
