//! One task that carries a range of a taskloop's pieces, and hands off halves as it runs, so that
//! no single thread has to create them all.

use super::defer::record_creation;
use super::enqueue::enqueue_piece;
use super::in_place::run_in_place;
use super::pieces::Pieces;
use super::record::{self, Parent, Request, too_large};
use super::run::is_cancelled;
use super::throttle::throttle;
use crate::state::task::{Body, Creation, Ready, Shape, Task};
use crate::thread::Thread;
use instr::clock;
use instr::event::Kind;
use std::alloc::Layout;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{self, NonNull};

/// Pieces that together take less than this are not worth handing off.
const WORTH_SPLITTING_MICROSECONDS: u64 = 24;
/// Bounds the harm when tiny pieces are followed by long ones.
const LARGEST_GRAIN: u64 = 128;

/// The data of a task that carries pieces. The loop's own data follows, as it was at the start.
#[derive(Clone)]
struct Carrier {
    /// The record that this lies in.
    task: *const Task,
    pieces: Pieces,
    range: Range<u64>,
    body: Body,
    data: Layout,
    /// Tells this loop from all others of its team.
    identity: (usize, u64),
    /// While it runs: the pieces that it has kept at most, and when and at which one it started.
    grain: u64,
    started: (u64, u64),
}

impl Carrier {
    /// The layout of a carrier with the loop's data, and where in it that data is.
    fn layout(data: Layout) -> (Layout, usize) {
        (Layout::new::<Self>().extend(data)).unwrap_or_else(|_| too_large())
    }

    /// Makes the new `task` carry this, and queues it.
    ///
    /// # Safety
    /// `task` was allocated for [`Carrier::layout`], and `saved` is the loop's data.
    unsafe fn send(mut self, thread: &Thread, task: Ready, saved: *const u8, size: usize) {
        self.task = &*task;
        // SAFETY: the caller's contract.
        unsafe {
            let data = task.data().byte_add(Self::layout(self.data).1);
            ptr::copy_nonoverlapping(saved, data.cast(), size);
            task.data().cast::<Self>().write(self);
        }
        enqueue_piece(thread, task);
    }
}

/// Queues all of a loop's pieces, as children of the current task.
///
/// # Safety
/// The request is as GCC passes it for a taskloop, with no copy function.
pub unsafe fn send_carrier(thread: &Thread, request: &Request, pieces: Pieces) {
    let (member, data) = (thread.context().member(), request.data_layout());
    let carrier = Carrier {
        task: ptr::null(),
        pieces,
        range: 0..pieces.count,
        body: request.body,
        data,
        identity: (ptr::from_ref(member).addr(), member.next_stamp().count()),
        grain: 1,
        started: (0, 0),
    };
    record_creation(thread, request, |creation| {
        let layout = Carrier::layout(data).0;
        let mut task = Parent::current(thread).child(&thread.blocks, request, creation, layout);
        (task.body, task.shape) = (carry, Shape::Pieces);
        // SAFETY: the caller's contract, and the task was allocated just above.
        unsafe { carrier.send(thread, task, request.data.cast(), request.size) };
    });
    throttle(thread);
}

/// # Safety
/// `data` is a [`Carrier`] that has been sent.
unsafe extern "C" fn carry(data: *mut c_void) {
    let thread = Thread::current();
    // SAFETY: the caller's contract. `private` has room for the loop's data until the pieces end.
    unsafe {
        let carrier = &mut *data.cast::<Carrier>();
        let private = carrier.begin(thread);
        while carrier.load_next(thread, private) {
            run_in_place(thread.stack(), || (carrier.body)(private.as_ptr().cast()));
        }
        carrier.end(thread, private);
    }
}

/// These are apart from [`carry`], whose frame a recursion pays for at each level.
impl Carrier {
    /// The loop's data.
    fn saved(&self) -> *const u8 {
        // SAFETY: a carrier that has been sent lies in its record, which is alive.
        let offset = unsafe { (*self.task).data_offset } as usize + Self::layout(self.data).1;
        self.task.cast::<u8>().wrapping_add(offset)
    }

    /// Hands off all but a few pieces, and returns room for the data of one.
    ///
    /// # Safety
    /// It has been sent, and is running.
    #[inline(never)]
    unsafe fn begin(&mut self, thread: &Thread) -> NonNull<u8> {
        // A piece of a small loop may wait for another, since libgomp queues each of those.
        let is_small = self.pieces.count <= thread.context().team().task_limit.into();
        // In a trace, each task is one piece.
        let may_batch = !is_small && thread.tracer().is_none();
        self.grain = match thread.taskloop_grain.get() {
            (identity, grain) if identity == self.identity && may_batch => grain,
            _ => 1,
        };
        while self.range.end - self.range.start > self.grain {
            // SAFETY: the caller's contract.
            unsafe { hand_off_half(thread, self) };
        }
        self.started = (clock::now(), self.range.start);
        thread.blocks.allocate(self.data)
    }

    /// Gives `private` the data of the next piece, if there is one.
    ///
    /// # Safety
    /// [`Carrier::begin`] gave `private`.
    #[inline(never)]
    unsafe fn load_next(&mut self, thread: &Thread, private: NonNull<u8>) -> bool {
        let Some(piece) = self.range.next().filter(|_| !is_cancelled(thread)) else {
            return false;
        };
        // SAFETY: the caller's contract. The data begins with the bounds.
        unsafe {
            if !self.range.is_empty() && is_wanted_elsewhere(thread) {
                hand_off_half(thread, self);
            }
            ptr::copy_nonoverlapping(self.saved(), private.as_ptr(), self.data.size());
            (private.cast::<[u64; 2]>()).write_unaligned(self.pieces.bounds(piece));
        }
        true
    }

    /// # Safety
    /// [`Carrier::begin`] gave `private`, and the pieces have ended.
    #[inline(never)]
    unsafe fn end(&self, thread: &Thread, private: NonNull<u8>) {
        // SAFETY: the caller's contract.
        unsafe { thread.blocks.free(private, self.data) };
        let (started, first) = self.started;
        let per_piece = clock::now().saturating_sub(started) / (self.range.start - first).max(1);
        let fitting = thread.patience.ticks(WORTH_SPLITTING_MICROSECONDS) / per_piece.max(1);
        let grain = fitting.clamp(1, LARGEST_GRAIN.min(4 * self.grain));
        thread.taskloop_grain.set((self.identity, grain));
    }
}

fn is_wanted_elsewhere(thread: &Thread) -> bool {
    thread.context().team_size > 1 && thread.context().member().queue.is_empty()
}

/// Queues the upper half of what the running `carrier` has left, as a sibling.
///
/// # Safety
/// The carrier has been sent.
unsafe fn hand_off_half(thread: &Thread, carrier: &mut Carrier) {
    // SAFETY: a running task's record is alive.
    let own = unsafe { &*carrier.task };
    let traced = thread.tracer().map(|tracer| {
        let id = tracer.next_id();
        tracer.begin_enqueue(Creation {
            id,
            ..own.creation()
        });
        (tracer, id)
    });
    own.parent().unfinished.share();
    if own.counted_in_group {
        own.group().unfinished.share();
    }
    let sibling = Task {
        node: None,
        trace_ids: [traced.map_or(0, |(_, id)| id), own.trace_ids[1]],
        passed_over: 0,
        ..*own
    };
    let task = record::allocate(&thread.blocks, sibling, Carrier::layout(carrier.data).0);
    let mut half = carrier.clone();
    half.range.start = carrier.range.start.midpoint(carrier.range.end);
    carrier.range.end = half.range.start;
    // SAFETY: the caller's contract, and the task was allocated just above.
    unsafe { half.send(thread, task, carrier.saved(), carrier.data.size()) };
    traced.inspect(|(tracer, _)| tracer.end(Kind::TaskEnqueue, []));
}
