//! Samples the thread that loaded the runtime, until that has a lane.
//!
//! A trace starts only at the first OpenMP call, which a shell never makes. Until then there is no
//! file and no flusher, so the handler adds the samples up itself.

use super::frames::Frames;
use super::timer::Timer;
use super::tree::Tree;
use crate::format::stacks::SampleSum;
use crate::python;
use crate::recorder::process::thread_id;
use crate::unwind::{Registers, Unwinder};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

const CAPACITY: usize = 14_000;
/// For the positions of lines of Python. Only the part that is used takes memory.
const TEXT_BYTES: usize = 2 << 20;
/// In place of a thread's id.
const CANCELLED: u32 = 0;

struct Early {
    timer: Box<Timer>,
    /// The thread that the timer runs for.
    thread: AtomicU32,
    /// Nobody waits for it: not the handler, and not a child that has found it taken.
    state: Mutex<State>,
}

struct State {
    unwinder: Unwinder,
    frames: Frames,
    tree: Tree,
    python: Option<python::Walker>,
    lines: Lines,
}

/// It never grows.
#[derive(Default)]
struct Lines {
    /// Where in `text` each one's position is.
    ranges: FxHashMap<u64, Range<usize>>,
    text: Vec<u8>,
}

impl Lines {
    fn add(&mut self, address: u64, position: &[u8]) -> bool {
        let range = self.text.len()..self.text.len() + position.len();
        let has_room = range.end <= self.text.capacity() && self.ranges.len() < CAPACITY;
        if has_room && let Entry::Vacant(entry) = self.ranges.entry(address) {
            self.text.extend(position);
            entry.insert(range);
        }
        has_room
    }

    fn clear(&mut self) {
        self.ranges.clear();
        self.text.clear();
    }
}

/// Set while the runtime is loaded, and never freed.
static EARLY: OnceLock<Early> = OnceLock::new();

pub fn start() {
    // SAFETY: `sample` uses no owner, and is fit for a handler.
    let Some(timer) = (unsafe { Timer::new(std::ptr::null(), sample) }) else {
        return;
    };
    let mut tree = Tree::new(0, CAPACITY);
    tree.reserve();
    let (python, mut lines) = (python::Walker::new(), Lines::default());
    if python.is_some() {
        lines.ranges.reserve(CAPACITY + 1);
        lines.text.reserve(TEXT_BYTES);
    }
    let early = EARLY.get_or_init(|| Early {
        timer,
        thread: AtomicU32::new(thread_id()),
        state: Mutex::new(State {
            unwinder: Unwinder::new(),
            frames: Frames::new(),
            tree,
            python,
            lines,
        }),
    });
    early.timer.start();
}

fn unless_cancelled() -> Option<&'static Early> {
    EARLY
        .get()
        .filter(|it| it.thread.load(Relaxed) != CANCELLED)
}

pub fn restart() {
    if let Some(early) = unless_cancelled() {
        if let Ok(mut state) = early.state.try_lock() {
            state.tree.clear();
            state.lines.clear();
            state
                .python
                .iter_mut()
                .for_each(python::Walker::move_to_this_thread);
            state.unwinder.move_to_this_thread();
        }
        early.thread.store(thread_id(), Relaxed);
        early.timer.start();
    }
}

/// A child that ran no fork handler has its parent's timer on record, but no such timer.
pub fn end_on_this_thread() {
    if let Some(early) = EARLY
        .get()
        .filter(|it| it.thread.load(Relaxed) == thread_id())
    {
        early.timer.stop();
    }
}

/// The program has turned samples off since it was loaded.
pub fn cancel() {
    if let Some(early) = EARLY.get() {
        early.thread.store(CANCELLED, Relaxed);
        early.timer.stop();
    }
}

/// Gives up the sums so far, each with its stack from the outermost frame.
pub fn take_sums(mut take: impl FnMut(Vec<u64>, SampleSum)) {
    if let Some(mut state) = unless_cancelled().and_then(|it| it.state.try_lock().ok()) {
        (state.tree.sums()).for_each(|sum| take(state.tree.addresses(sum.node), sum));
        state.tree.clear();
    }
}

/// Gives up the lines of Python so far, each with its position.
pub fn take_lines(mut take: impl FnMut(u64, &[u8])) {
    if let Some(mut state) = unless_cancelled().and_then(|it| it.state.try_lock().ok()) {
        let Lines { ranges, text } = &state.lines;
        (ranges.iter()).for_each(|(&address, range)| take(address, &text[range.clone()]));
        state.lines.clear();
    }
}

unsafe fn sample(_: *const (), at: Registers, nanoseconds: u64) -> bool {
    let Some(mut state) = EARLY.get().and_then(|it| it.state.try_lock().ok()) else {
        return false;
    };
    let State {
        unwinder,
        frames,
        tree,
        python,
        lines,
    } = &mut *state;
    if let Some(python) = python {
        python.walk_interrupted(|address, position| lines.add(address, position));
    }
    let address = frames.fill(unwinder, at, usize::MAX, python.as_ref());
    let node = tree.number(frames.as_slice().iter().rev().copied());
    tree.add(SampleSum {
        node,
        address,
        nanoseconds,
    });
    true
}
