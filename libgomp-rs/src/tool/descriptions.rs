//! What events say of constructs.

use crate::state::team::Team;
use std::ffi::{CStr, c_char};
use std::ops::Range;

pub struct RegionDescription<'a> {
    pub team: &'a Team,
    /// Before any limit made the team smaller.
    pub requested_threads: u32,
    /// Its threads are the teams of the league that has just begun.
    pub is_league: bool,
    /// The thread that opens it goes back to the program, which calls the body.
    pub is_called_by_program: bool,
}

#[derive(Clone, Default)]
pub struct TaskDescription {
    /// Its creator waits for its body, whatever the schedule.
    pub is_undeferred: bool,
    pub is_untied: bool,
    pub is_final: bool,
    pub is_mergeable: bool,
    pub is_target: bool,
    /// Names the event of a detached task.
    pub event: Option<usize>,
    /// Where its private variables are.
    pub memory: Range<usize>,
}

/// A construct that hands out no chunks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// The thread runs a `single`.
    Single,
    /// The same, and the compiler makes no call at its end.
    UnendedSingle,
    /// Another thread runs it. It has no end.
    SkippedSingle,
    /// A static loop of GCC's, with its iterations. It may be told early, or once for many executions.
    UnendedLoop(u64),
    /// The same for `distribute`.
    UnendedDistribute(u64),
    Scope,
    /// With its iterations.
    Taskloop(u64),
}

#[derive(Clone, Copy)]
pub enum Cancellable {
    Parallel,
    /// A loop or sections.
    Workshare,
    Taskgroup,
}

/// A place in the source, as `;file;function;line;column;;`.
#[derive(Clone, Copy)]
pub struct SourcePosition(*const c_char);

impl SourcePosition {
    /// # Safety
    /// `text` is null or a C string, for as long as the event lasts.
    #[inline(always)]
    pub unsafe fn new(text: *const c_char) -> Self {
        Self(text)
    }

    pub fn as_ptr(self) -> *const c_char {
        self.0
    }

    pub fn text(&self) -> Option<&CStr> {
        // SAFETY: the contract of `new`.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}
