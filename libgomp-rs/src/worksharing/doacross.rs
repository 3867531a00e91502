//! `ordered depend`: iterations of a loop nest that wait for earlier ones.
//!
//! One thread runs a sequence of iterations in order, so the latest to have posted (Release) tells
//! a waiter (Acquire) about all of them.

use super::ordered::wait_until;
use crate::state::plan::{Plan, Sharing, part_holding};
use crate::state::workshare::{Doacross, Workshare};
use crate::sync::primitive::AtomicU64;
use crate::thread::Thread;
use host_process::diagnostic::out_of_memory;
use instr::event::LockKind;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Up to this many sequences get a cache line each.
const MOST_PADDED: usize = 1 << 14;
const WORDS_PER_LINE: usize = 8;

/// `counts` has the iterations of each loop of the nest. A team of one never has to wait.
pub fn prepare_doacross(thread: &Thread, workshare: &Workshare, counts: &[u64]) {
    let (threads, plan) = (thread.context().team_size, &workshare.plan);
    if threads == 1 {
        return;
    }
    workshare.extras().doacross.get_or_init(|| {
        let sequences = match plan.sharing {
            Sharing::Blocks | Sharing::Cyclic => threads as usize,
            Sharing::Guided => plan.iterations.count as usize,
            _ => plan.chunks() as usize,
        };
        let stride = if sequences <= MOST_PADDED {
            WORDS_PER_LINE
        } else {
            1
        };
        let mut posted = Vec::new();
        if posted.try_reserve_exact(sequences * stride).is_err() {
            out_of_memory(sequences.saturating_mul(size_of::<u64>()));
        }
        posted.resize_with(sequences * stride, AtomicU64::default);
        Doacross {
            counts: counts.into(),
            posted: posted.into(),
            stride,
        }
    });
}

fn current(thread: &Thread) -> Option<(&Workshare, &Doacross)> {
    let workshare = thread.context().cursor.workshare()?;
    Some((workshare, workshare.doacross()?))
}

/// The length of an iteration vector, or 0 if there is no need to post or wait.
pub fn doacross_dimensions(thread: &Thread) -> usize {
    current(thread).map_or(0, |(_, doacross)| doacross.counts.len())
}

/// Where an iteration posts.
struct Post<'a> {
    sequence: u64,
    word: &'a AtomicU64,
    /// The word is at least this once the iteration has posted.
    value: u64,
}

fn locate<'a>(
    thread: &Thread,
    plan: &Plan,
    doacross: &'a Doacross,
    iteration: &[u64],
) -> Option<Post<'a>> {
    let (threads, outermost) = (thread.context().team_size.into(), *iteration.first()?);
    let mut flattened = 0_u64;
    for (&index, &count) in iteration.iter().zip(&doacross.counts) {
        if index >= count {
            return None;
        }
        // A nest with more iterations than this holds never gets that far.
        flattened = flattened.saturating_mul(count).saturating_add(index);
    }
    let sequence = match plan.sharing {
        Sharing::Blocks => part_holding(plan.iterations.count, threads, outermost),
        Sharing::Cyclic => outermost / plan.chunk % threads,
        Sharing::Guided => outermost,
        _ => outermost / plan.chunk,
    };
    Some(Post {
        sequence,
        word: doacross.posted.get(sequence as usize * doacross.stride)?,
        value: flattened.saturating_add(1),
    })
}

pub fn doacross_post(thread: &Thread, iteration: &[u64]) {
    if let Some((workshare, doacross)) = current(thread)
        && let Some(post) = locate(thread, &workshare.plan, doacross, iteration)
    {
        post.word.store(post.value, Release);
        thread.context().team().signal(post.sequence).notify_all();
    }
}

/// An iteration outside the nest holds nobody up.
pub fn doacross_wait(thread: &Thread, iteration: &[u64]) {
    if let Some((workshare, doacross)) = current(thread)
        && let Some(post) = locate(thread, &workshare.plan, doacross, iteration)
    {
        let has_posted = || post.word.load(Acquire) >= post.value;
        wait_until(
            thread,
            workshare,
            LockKind::Doacross,
            post.sequence,
            has_posted,
        );
    }
}
