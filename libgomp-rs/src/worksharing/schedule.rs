//! Enters a worksharing construct, and hands out its chunks.
//!
//! A dynamic loop's chunks come one at a time from one counter, even if it is `nonmonotonic`, which
//! is GCC's default. Programs rely on both effects that this has on libgomp: each thread's chunks
//! rise, and any free thread gets the next one, so an iteration may wait for a later one. A thread
//! that claimed several at once could keep only one of the two.

use super::{contention, ordered};
use crate::settings::ScheduleKind;
use crate::state::context::Context;
use crate::state::plan::{Plan, Sharing, even_part};
use crate::state::workshare::Workshare;
use crate::thread::{self, Thread};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// What `schedule(runtime)` means now: the sharing and the chunk size.
pub fn runtime_schedule(thread: &Thread) -> (Sharing, u64) {
    let schedule = thread.controls().schedule;
    let sharing = match schedule.kind {
        ScheduleKind::Static if schedule.chunk > 0 => Sharing::Cyclic,
        ScheduleKind::Static | ScheduleKind::Auto => Sharing::Blocks,
        ScheduleKind::Dynamic => Sharing::Dynamic,
        ScheduleKind::Guided => Sharing::Guided,
    };
    (sharing, schedule.chunk.unsigned_abs().into())
}

/// Moves the thread on to its team's next construct, which has `plan` if the thread is the first
/// there. Returns what the team shares for it, and whether the thread was first.
#[inline]
pub fn enter(thread: &Thread, plan: Plan) -> (&Workshare, bool) {
    let context = thread.context();
    let (cursor, chain) = (&context.cursor, &context.team().workshares);
    let make = || Workshare::new(plan);
    // SAFETY: the cursor holds the thread's latest link, and lasts only for this region.
    let (workshare, is_first) = unsafe {
        let (link, made) =
            chain.advance(cursor.link.get(), context.team_size, &thread.blocks, make);
        cursor.link.set(Some(link));
        (&link.as_ref().value, made)
    };
    cursor.plan.set(workshare.plan);
    cursor.taken.set(0);
    cursor.is_done.set(workshare.plan.iterations.count == 0);
    cursor.plain_until.set(0);
    cursor.joined.set(None);
    cursor.guided.set((0, 0));
    cursor.turn.set(None);
    (workshare, is_first)
}

/// The usual case of [`next_chunk`] in a dynamic loop. It makes no call, so it needs no frame, whose
/// stores would delay the counter's update.
#[inline(always)]
pub fn next_plain_chunk(thread: &Thread) -> Option<[u64; 2]> {
    let cursor = &thread.context().cursor;
    let until = cursor.plain_until.get();
    if until == 0 {
        return None;
    }
    let (start, stride) = cursor.plan.get().start_and_stride();
    let index = cursor.workshare()?.next.fetch_add(1, Relaxed);
    if index >= until {
        cursor.plain_until.set(0);
        cursor.drawn.set(Some(index));
        return None;
    }
    let first = start.wrapping_add(index.wrapping_mul(stride));
    Some([first, first.wrapping_add(stride)])
}

/// The first value and the bound of the thread's next chunk.
#[inline]
pub fn next_chunk(thread: &Thread) -> Option<[u64; 2]> {
    let context = thread.context();
    let cursor = &context.cursor;
    let (workshare, plan) = (cursor.workshare()?, cursor.plan.get());
    let tracer = thread.tracer();
    tracer.inspect(|tracer| tracer.request_chunk(thread::caller(), &plan));
    if plan.is_ordered {
        ordered::pass_turn(thread);
    }
    let Some(chunk) = (!cursor.is_done.get())
        .then(|| take(thread, workshare, &plan))
        .flatten()
    else {
        end_loop(thread);
        return None;
    };
    cursor.taken.update(|taken| taken + 1);
    if plan.is_ordered {
        cursor.turn.set(Some((chunk.start, chunk.end)));
    }
    tracer.inspect(|tracer| tracer.begin_chunk(&chunk));
    Some(plan.iterations.bounds(chunk))
}

#[inline]
fn take(thread: &Thread, workshare: &Workshare, plan: &Plan) -> Option<Range<u64>> {
    let context = thread.context();
    let (threads, thread_num) = (context.team_size.into(), context.thread_num.into());
    let block = || {
        context.cursor.is_done.set(true);
        Some(even_part(plan.iterations.count, threads, thread_num)).filter(|part| !part.is_empty())
    };
    let index = match plan.sharing {
        Sharing::Blocks => return block(),
        Sharing::Guided => return take_guided(context, workshare, plan),
        Sharing::Cyclic => {
            (context.cursor.taken.get().checked_mul(threads))?.checked_add(thread_num)?
        }
        Sharing::Dynamic if let Some(index) = context.cursor.drawn.take() => index,
        Sharing::Dynamic if !plan.is_ordered && thread.tracer().is_none() => match threads {
            1 => return block(),
            _ => draw(thread, workshare, plan),
        },
        // Each thread overshoots once, so the counter cannot wrap in any loop that could end.
        Sharing::Dynamic | Sharing::Sections => workshare.next.fetch_add(1, Relaxed),
    };
    (index < plan.chunks()).then(|| plan.chunk_at(index))
}

/// Draws the number of a chunk, and lets those up to the next trial be plain. The last never is,
/// since it may be short.
fn draw(thread: &Thread, workshare: &Workshare, plan: &Plan) -> u64 {
    let cursor = &thread.context().cursor;
    if cursor.taken.get() > 0 && workshare.next.load(Relaxed) < plan.chunks() {
        contention::stand_aside(thread, workshare);
    }
    let index = workshare.next.fetch_add(1, Relaxed);
    let until = contention::next_trial(thread, index).min(plan.chunks() - 1);
    cursor.plain_until.set(until);
    index
}

/// The sizes follow from the plan alone. So a thread draws a number, which never takes a second
/// try, and works out where that chunk lies from the last one that it had.
fn take_guided(context: &Context, workshare: &Workshare, plan: &Plan) -> Option<Range<u64>> {
    let drawn = workshare.next.fetch_add(1, Relaxed);
    let (mut index, mut start) = context.cursor.guided.get();
    while start < plan.iterations.count {
        let left = plan.iterations.count - start;
        let end = start
            + left
                .div_ceil(context.team_size.into())
                .max(plan.chunk)
                .min(left);
        if index == drawn {
            context.cursor.guided.set((index + 1, end));
            context.cursor.is_done.set(end == plan.iterations.count);
            return Some(start..end);
        }
        (index, start) = (index + 1, end);
    }
    None
}

/// Ends the thread's share of a loop or of sections. A second call does nothing.
#[inline]
pub fn end_loop(thread: &Thread) {
    let cursor = &thread.context().cursor;
    cursor.is_done.set(true);
    cursor.plain_until.set(0);
    if cursor.turn.get().is_some() {
        ordered::pass_turn(thread);
    }
    (thread.tracer()).inspect(|tracer| tracer.end_loop(cursor.taken.get()));
}
