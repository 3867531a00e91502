//! Records regions and tasks.

use super::Tracer;
use super::running::{Running, Wait};
use super::tally::Folded;
use crate::state::dependences::Dependences;
use crate::state::region::RegionToolData;
use crate::state::task::ToolData;
use instr::event::{FOLDED_DEFERRED, InPlace, Kind};

impl Tracer {
    #[inline]
    pub(super) fn change(&self, change: impl FnOnce(&mut Running)) {
        // SAFETY: every caller only sets fields.
        unsafe { self.running.change(change) };
    }

    /// Gives the current task, and the groups that it has opened, records from here on.
    #[inline]
    pub(super) fn unfold(&self) {
        let running = self.running.get();
        if running.id == 0 {
            self.record_in_place(self.next_id(), 0);
        }
        if running.folded_groups != 0 {
            self.record_folded_groups();
        }
    }

    fn record_folded_groups(&self) {
        for _ in 0..self.running.get().folded_groups {
            self.instant(Kind::TaskgroupStart, []);
        }
        self.change(|running| running.folded_groups = 0);
    }

    #[inline(never)]
    fn record_in_place(&self, id: u64, parent: u64) {
        let outer_folded = self.folded.take();
        self.change(|running| (running.id, running.outer_folded) = (id, outer_folded));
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
        self.unfold();
        self.change(|running| running.has_children = true);
        let running = self.running.get();
        (running.id, running.children_depth)
    }

    /// Opens the creation of a deferred child. One with dependences brings its `id`.
    #[inline]
    pub(super) fn begin_creation(&self, task: &mut ToolData, id: Option<u64>) {
        (task.parent, task.depth) = self.as_parent();
        task.id = id.unwrap_or_else(|| self.next_id());
        self.begin_enqueue(task);
    }

    #[inline]
    pub(super) fn begin_enqueue(&self, task: &ToolData) {
        self.begin(
            Kind::TaskEnqueue,
            [task.site as u64, task.id, task.parent, task.depth.into()],
        );
    }

    /// The creation of a private child is folded if its parent is, and gets the id 0.
    #[inline(always)]
    pub(super) fn create_private(&self, task: &mut ToolData, site: usize) {
        let parent = self.running.get();
        *task = ToolData {
            site,
            id: 0,
            parent: 0,
            depth: parent.children_depth,
        };
        if parent.id != 0 {
            self.record_private_creation(task);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_private_creation(&self, task: &mut ToolData) {
        if self.admits() {
            self.begin_creation(task, None);
            self.end(Kind::TaskEnqueue, []);
        }
    }

    /// Records the `depend` items of a new task or wait, and returns the id that it must have.
    pub(super) fn dependences(&self, dependences: &Dependences) -> u64 {
        self.unfold();
        let id = self.next_id();
        for (address, kind) in dependences.iter() {
            self.instant(Kind::Dependence, [id, address as u64, kind as u64]);
        }
        id
    }

    /// Starts a task in place. One with an `id` is never folded.
    #[inline(always)]
    pub(super) fn enter_in_place(&self, site: usize, why: InPlace, id: Option<u64>) {
        let id = id.or_else(|| self.admits().then(|| self.next_id()));
        if id.is_some() && self.running.get().id != 0 {
            self.as_parent();
        }
        let outer = self.running.get();
        self.running.push(Running {
            site,
            why: why as u8,
            children_depth: outer.children_depth.saturating_add(1),
            ..Running::default()
        });
        if let Some(id) = id {
            self.record_in_place(id, outer.id);
        }
    }

    /// Starts a private task. It is folded if its creation was, unless the wait has an event, whose
    /// time is the runtime's.
    #[inline(always)]
    pub(super) fn enter_private(&self, task: &ToolData) {
        if self.running.get().wait != Wait::Folded || task.id != 0 {
            return self.enter_recorded_private(task);
        }
        self.enter_folded(task);
    }

    #[cold]
    #[inline(never)]
    fn enter_recorded_private(&self, task: &ToolData) {
        if self.running.get().wait == Wait::Due {
            self.open_wait();
        }
        self.enter_deferred(Kind::TaskInTaskwait, task);
    }

    /// Starts a deferred task whose creation has no event. The budget may give it one.
    #[inline(always)]
    pub(super) fn enter_folded(&self, task: &ToolData) {
        self.running.push(Running {
            site: task.site,
            why: FOLDED_DEFERRED,
            kind: Kind::TaskInTaskwait,
            children_depth: task.depth.saturating_add(1),
            ..Running::default()
        });
        if self.admits() {
            std::hint::cold_path();
            self.record_in_place(self.next_id(), 0);
        }
    }

    /// Starts a deferred task, with an event of `kind`.
    #[inline(never)]
    pub(super) fn enter_deferred(&self, kind: Kind, task: &ToolData) {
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
        self.running.push(Running {
            site: task.site,
            id,
            kind,
            outer_folded: self.folded.take(),
            children_depth: task.depth.saturating_add(1),
            ..Running::default()
        });
    }

    /// Starts an implicit task of the region that [`Tracer::begin_parallel`] has described.
    pub(super) fn enter_implicit(&self, site: usize, region: RegionToolData, place: [u32; 2]) {
        let RegionToolData {
            id: region,
            parent,
            callers,
        } = region;
        let (id, [thread_num, threads]) = (self.next_id(), place.map(u64::from));
        if let Some(lane) = self.lane().filter(|_| thread_num != 0) {
            lane.work_for(callers);
        }
        let fields = [
            site as u64,
            id,
            parent,
            region,
            thread_num,
            threads,
            callers,
        ];
        self.open_interval(Kind::ImplicitTask, fields);
        self.sample_usage();
        self.running.push(Running {
            site,
            id,
            kind: Kind::ImplicitTask,
            outer_folded: self.folded.take(),
            ..Running::default()
        });
    }

    /// Ends the current implicit task, and any task in it that the program has left by `longjmp`.
    pub(super) fn leave_implicit(&self) {
        while self.running.get().kind != Kind::ImplicitTask {
            self.leave();
        }
        self.leave();
    }

    /// Ends the current task.
    #[inline(always)]
    pub(super) fn leave(&self) {
        let task = self.running.get();
        if task.id == 0 {
            let (depth, why) = (task.children_depth - 1, task.why);
            (self.budget.tally).count(|| self.lane(), Folded::task(task.site, depth, why));
            self.folded
                .update(|[count, _]| [count + 1, task.site as u64]);
        } else {
            self.end_recorded();
        }
        self.running.pop();
    }

    #[inline(never)]
    fn end_recorded(&self) {
        let task = self.running.get();
        if task.kind == Kind::ImplicitTask {
            self.flush_counts();
        }
        self.end(task.kind, self.folded.replace(task.outer_folded));
    }

    pub(super) fn begin_parallel(&self, site: usize, threads: u32, level: u32) -> RegionToolData {
        self.lane().inspect(|lane| lane.prepare_for_region());
        self.unfold();
        let (id, parent, start) = (self.next_id(), self.running.get().id, instr::clock::now());
        let callers = self.callers(Kind::Parallel, site);
        let [requested, is_measured] = self.next_team.take();
        let fields = [
            site as u64,
            id,
            parent,
            threads.into(),
            level.into(),
            callers,
            requested,
            is_measured,
        ];
        // The walk is the runtime's time, and no serial code.
        if let Some(lane) = self.lane() {
            lane.begin_at(start, Kind::Parallel, fields);
        }
        RegionToolData {
            id,
            parent,
            callers,
        }
    }
}
