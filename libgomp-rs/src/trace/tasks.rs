//! Records regions, tasks and the waits for them.

use super::Tracer;
use super::tally::Folded;
use crate::state::dependences::Dependences;
use crate::state::task::Creation;
use instr::event::{Awaited, FOLDED_DEFERRED, InPlace, Kind};

/// The task that a thread is in. Whoever starts another keeps this until that one ends.
#[derive(Clone, Copy)]
pub struct Running {
    site: usize,
    /// 0 while the task is folded.
    id: u64,
    /// The enclosing event's folded tasks, set aside while this task has an event.
    outer_folded: [u64; 2],
    children_depth: u32,
    /// Taskgroups that it has opened, and in which nothing has been recorded yet.
    hidden_groups: u32,
    kind: Kind,
    /// An [`InPlace`], or [`FOLDED_DEFERRED`].
    why: u8,
    /// Whether a child has been recorded since its last taskwait.
    has_children: bool,
    pub(super) in_loop: bool,
    pub(super) in_chunk: bool,
}

impl Default for Running {
    #[inline]
    fn default() -> Self {
        Self {
            site: 0,
            id: 0,
            outer_folded: [0; 2],
            children_depth: 0,
            hidden_groups: 0,
            kind: Kind::TaskImmediate,
            why: InPlace::CutOff as u8,
            has_children: false,
            in_loop: false,
            in_chunk: false,
        }
    }
}

impl Running {
    pub(super) fn initial(id: u64) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }
}

impl Tracer {
    #[inline]
    pub(super) fn change(&self, change: impl FnOnce(&mut Running)) {
        let mut running = self.running.get();
        change(&mut running);
        self.running.set(running);
    }

    /// Gives the current task, and the groups that it has opened, records from here on.
    #[inline]
    pub(super) fn reveal(&self) {
        let running = self.running.get();
        if running.id == 0 {
            self.record_in_place(self.next_id(), 0);
        }
        if running.hidden_groups != 0 {
            self.reveal_groups();
        }
    }

    fn reveal_groups(&self) {
        for _ in 0..self.running.get().hidden_groups {
            self.instant(Kind::TaskgroupStart, []);
        }
        self.change(|running| running.hidden_groups = 0);
    }

    #[inline(never)]
    fn record_in_place(&self, id: u64, parent: u64) {
        self.change(|running| {
            running.id = id;
            running.outer_folded = self.folded.take();
        });
        let task = self.running.get();
        let (site, depth) = (task.site as u64, u64::from(task.children_depth - 1));
        if task.why == FOLDED_DEFERRED {
            self.enqueue_late([site, id, 0, depth]);
            self.open_interval(Kind::TaskInTaskwait, [site, id, 0, depth]);
        } else {
            self.open_interval(
                Kind::TaskImmediate,
                [site, id, parent, depth, task.why.into()],
            );
        }
    }

    /// Counts a deferred task that is about to get an event, though its creation had none.
    fn enqueue_late(&self, fields: [u64; 4]) {
        self.open_interval(Kind::TaskEnqueue, fields);
        self.end(Kind::TaskEnqueue, []);
    }

    /// The current task's id and its children's depth, for a child that will be recorded.
    #[inline]
    fn as_parent(&self) -> (u64, u32) {
        self.reveal();
        self.change(|running| running.has_children = true);
        let running = self.running.get();
        (running.id, running.children_depth)
    }

    /// Opens the creation of a deferred child. One with dependences brings its `id`.
    #[inline]
    pub fn begin_creation(&self, site: usize, id: Option<u64>) -> Creation {
        let (parent, depth) = self.as_parent();
        let id = id.unwrap_or_else(|| self.next_id());
        let creation = Creation {
            site,
            id,
            parent,
            depth,
        };
        self.begin_enqueue(creation);
        creation
    }

    #[inline]
    pub fn begin_enqueue(&self, task: Creation) {
        self.begin(
            Kind::TaskEnqueue,
            [task.site as u64, task.id, task.parent, task.depth.into()],
        );
    }

    /// Records the creation of a private child, unless that is folded.
    #[inline(always)]
    pub fn create_privately(&self, site: usize) -> Creation {
        let running = self.running.get();
        if running.id != 0 && self.budget.admits(self.lane()) {
            return self.record_whole_creation(site);
        }
        let depth = running.children_depth;
        Creation {
            site,
            depth,
            ..Creation::default()
        }
    }

    #[inline(never)]
    fn record_whole_creation(&self, site: usize) -> Creation {
        let creation = self.begin_creation(site, None);
        self.end(Kind::TaskEnqueue, []);
        creation
    }

    /// Whether the current task's next wait orders anything that has been recorded.
    #[inline]
    pub fn has_recorded_children(&self) -> bool {
        self.running.get().has_children
    }

    /// Records the `depend` items of a new task or wait, and returns the id that it must have.
    pub fn dependences(&self, dependences: &Dependences) -> u64 {
        self.reveal();
        let id = self.next_id();
        for (address, kind) in dependences.iter() {
            self.instant(Kind::Dependence, [id, address as u64, kind as u64]);
        }
        id
    }

    /// Starts a task in place. One with an `id` is never folded.
    #[inline(always)]
    pub fn enter_in_place(&self, site: usize, why: InPlace, id: Option<u64>) -> Running {
        let id = id.or_else(|| self.budget.admits(self.lane()).then(|| self.next_id()));
        if id.is_some() && self.running.get().id != 0 {
            self.as_parent();
        }
        let outer = self.running.get();
        self.running.set(Running {
            site,
            why: why as u8,
            children_depth: outer.children_depth.saturating_add(1),
            ..Running::default()
        });
        if let Some(id) = id {
            self.record_in_place(id, outer.id);
        }
        outer
    }

    /// Starts a deferred task in a wait that has no event. It is folded if its creation was.
    #[inline(always)]
    pub fn enter_folded(&self, task: Creation) -> Running {
        if task.id != 0 {
            return self.enter_deferred(Kind::TaskInTaskwait, task);
        }
        let outer = self.running.replace(Running {
            site: task.site,
            why: FOLDED_DEFERRED,
            kind: Kind::TaskInTaskwait,
            children_depth: task.depth.saturating_add(1),
            ..Running::default()
        });
        if self.budget.admits(self.lane()) {
            self.record_in_place(self.next_id(), 0);
        }
        outer
    }

    /// Starts a deferred task, with an event of `kind`.
    pub fn enter_deferred(&self, kind: Kind, task: Creation) -> Running {
        let id = if task.id == 0 {
            self.next_id()
        } else {
            task.id
        };
        let fields = [task.site as u64, id, task.parent, task.depth.into()];
        if task.id == 0 {
            self.enqueue_late(fields);
        }
        self.open_interval(kind, fields);
        self.running.replace(Running {
            site: task.site,
            id,
            kind,
            outer_folded: self.folded.take(),
            children_depth: task.depth.saturating_add(1),
            ..Running::default()
        })
    }

    /// Starts an implicit task of the region that [`Tracer::begin_parallel`] gave `ids` for.
    pub fn enter_implicit(&self, site: usize, ids: [u64; 2], place: [u32; 2]) -> Running {
        let ([region, parent], [thread_num, threads]) = (ids, place.map(u64::from));
        let id = self.next_id();
        let fields = [site as u64, id, parent, region, thread_num, threads];
        self.open_interval(Kind::ImplicitTask, fields);
        self.sample_usage();
        self.running.replace(Running {
            site,
            id,
            kind: Kind::ImplicitTask,
            outer_folded: self.folded.take(),
            ..Running::default()
        })
    }

    /// Ends the current task, and goes back to the one that its start returned.
    #[inline(always)]
    pub fn leave(&self, outer: Running) {
        let task = self.running.replace(outer);
        if task.id == 0 {
            let (depth, why) = (task.children_depth - 1, task.why);
            (self.budget.tally).count(self.lane(), Folded::task(task.site, depth, why));
            self.folded
                .update(|[count, _]| [count + 1, task.site as u64]);
        } else {
            self.end_recorded(task.kind, task.outer_folded);
        }
    }

    #[inline(never)]
    fn end_recorded(&self, kind: Kind, outer_folded: [u64; 2]) {
        if kind == Kind::ImplicitTask {
            self.flush_counts();
        }
        self.end(kind, self.folded.replace(outer_folded));
    }

    /// Returns the ids of the region and of the task that opens it.
    pub fn begin_parallel(&self, site: usize, threads: u32, level: u32) -> [u64; 2] {
        self.reveal();
        let (region, parent) = (self.next_id(), self.running.get().id);
        let fields = [site as u64, region, parent, threads.into(), level.into()];
        self.open_interval(Kind::Parallel, fields);
        [region, parent]
    }

    #[inline]
    pub fn open_taskgroup(&self) {
        self.change(|running| running.hidden_groups += 1);
    }

    /// Opens a [`Kind::Taskwait`].
    pub fn begin_wait(&self, caller: usize, awaited: Awaited, id: u64) {
        self.begin(Kind::Taskwait, [caller as u64, awaited as u64, id]);
        if awaited == Awaited::Children {
            self.change(|running| running.has_children = false);
        }
    }

    /// Notes a wait that had nothing to wait for, if it orders anything that was recorded.
    #[inline]
    pub fn skip_wait(&self, caller: usize, awaited: Awaited, id: u64) {
        let running = self.running.get();
        match awaited {
            Awaited::Children if !running.has_children => return,
            Awaited::Children => self.change(|running| running.has_children = false),
            Awaited::Taskgroup if running.hidden_groups != 0 => {
                return self.change(|running| running.hidden_groups -= 1);
            }
            _ => {}
        }
        self.instant(Kind::Taskwait, [caller as u64, awaited as u64, id]);
    }
}
