//! Which site and task an open event belongs to.

use super::event::EventKind;
use crate::report::{SiteId, SiteKind};
use crate::sites::Sites;
use instr::Record;
use instr::event::{BarrierKind, InPlace};

#[derive(Clone, Copy, Debug)]
pub struct Description {
    /// An idle thread at a barrier is in [`EventKind::BarrierWait`] until the event is split.
    pub kind: EventKind,
    pub in_place: Option<InPlace>,
    pub site: SiteId,
    /// The task, region or loop whose code it is or was called from.
    pub code: SiteId,
    /// Of the innermost explicit task.
    pub depth: u32,
    pub task: u64,
    pub parent: u64,
    /// The address of the innermost outlined function.
    pub outlined: u64,
    /// The id of the stack that opened its region, unless it is within a task.
    pub callers: u64,
    /// For a barrier whether it closes its region, for a taskwait what it awaits, for a lock wait
    /// the lock, and for an implicit task the thread's number.
    pub detail: u64,
}

/// Outside every event.
impl Default for Description {
    fn default() -> Self {
        Self {
            kind: EventKind::ImplicitTask,
            in_place: None,
            site: 0,
            code: 0,
            depth: 0,
            task: 0,
            parent: 0,
            outlined: 0,
            callers: 0,
            detail: 0,
        }
    }
}

impl Description {
    /// Whether it stands in for a creation that was folded, just before the task starts.
    #[inline]
    pub fn is_late_enqueue(&self) -> bool {
        self.kind == EventKind::TaskEnqueue && self.parent == 0
    }

    /// That of the event which `record` begins directly within this one.
    #[inline(always)]
    pub(super) fn within(&self, kind: EventKind, record: &Record, sites: &mut Sites) -> Self {
        let [address, second, third, fourth, fifth, sixth, seventh, _] = record.fields;
        let mut new = Self {
            kind,
            in_place: None,
            detail: 0,
            ..*self
        };
        let mut call = |kind, callers| sites.called(kind, address, self.outlined, callers);
        match kind {
            EventKind::Parallel | EventKind::ImplicitTask => {
                new.callers = if kind == EventKind::Parallel {
                    sixth
                } else {
                    seventh
                };
                new.site = sites.called(SiteKind::Region, address, 0, new.callers);
                new.code = new.site;
                if kind == EventKind::ImplicitTask {
                    (new.task, new.parent, new.outlined) = (second, third, address);
                    (new.depth, new.detail) = (0, fifth);
                }
            }
            EventKind::Barrier if second != 0 => (new.site, new.detail) = (new.code, 1),
            EventKind::Barrier => {
                let kind = BarrierKind::from_code(third);
                new.site = sites.barrier(kind, address, self.outlined, self.callers);
            }
            EventKind::Taskwait => (new.site, new.detail) = (call(SiteKind::Taskwait, 0), second),
            EventKind::LockWait => (new.site, new.detail) = (call(SiteKind::Lock, fourth), second),
            EventKind::Mpi => new.site = sites.called(SiteKind::Mpi, address, second, third),
            EventKind::Loop => {
                new.site = call(SiteKind::Loop, self.callers);
                new.code = new.site;
            }
            kind if kind == EventKind::TaskEnqueue || kind.runs_task() => {
                new.site = sites.outlined(SiteKind::Task, address);
                (new.task, new.parent) = (second, third);
                new.depth = fourth.try_into().unwrap_or(u32::MAX);
                if kind != EventKind::TaskEnqueue {
                    (new.code, new.outlined, new.callers) = (new.site, address, 0);
                }
                if kind == EventKind::TaskImmediate {
                    new.in_place = Some(InPlace::from_code(fifth).unwrap_or(InPlace::IfClause));
                }
            }
            _ => {}
        }
        new
    }
}
