//! Follows the longest path through creation, waits, dependences and barriers as a trace streams by.
//!
//! Each running task knows the longest path to its present moment. A task that the runtime chose
//! to run in place counts as parallel to its parent; one that had to, or was folded, as a call.

#![allow(clippy::vec_box, reason = "tasks move between lists, and are large")]

mod forecast;
mod graph;
mod path;
mod task;

pub use forecast::Forecast;

use super::tally::{BySite, add_to_list, slot};
use super::{Change, Options, PathStep};
use crate::events::dependences::Links;
use crate::events::{Activity, Event, EventKind, Frame, NO_TEAM, State};
use crate::report::SiteId;
use forecast::{Ending, Phase, STEP_LIMIT};
use instr::Record;
use instr::event::{Awaited, DependenceKind, InPlace, LoopSchedule};
use path::{Join, Point};
use rustc_hash::FxHashMap;
use task::{Sharing, Task};

#[derive(Default)]
struct Team {
    /// The outermost team around it, whose phase it is part of.
    root: usize,
    phase: Phase,
    /// What leads to its next barrier.
    arrivals: Point,
    /// Its start, and then the end of its latest barrier.
    released: Point,
    barriers_passed: u64,
}

#[derive(Default)]
struct Lane {
    tasks: Vec<Box<Task>>,
    /// How many locks and user regions that the change applies to it is in.
    inside_changed: u32,
}

pub struct Span {
    pub forecast: Forecast,
    /// For each task site, those that it depended on.
    pub depends_on: BySite<Vec<(SiteId, u64)>>,
    change: Change,
    keeps_path: bool,
    lanes: Vec<Lane>,
    teams: Vec<Team>,
    queued: FxHashMap<u64, Box<Task>>,
    /// Of tasks that have had no record but their `depend` items.
    links: FxHashMap<u64, Links<Join>>,
    spare: Vec<Box<Task>>,
}

impl Span {
    pub fn new(lanes: usize, options: &Options) -> Self {
        Self {
            forecast: Forecast::new(options.all_thread_counts()),
            depends_on: BySite::default(),
            change: options.change.clone(),
            keeps_path: options.keeps_path,
            lanes: (0..lanes).map(|_| Lane::default()).collect(),
            teams: vec![Team::default()],
            queued: FxHashMap::default(),
            links: FxHashMap::default(),
            spare: Vec::new(),
        }
    }

    pub fn restart(&mut self) {
        self.forecast = Forecast::new(std::mem::take(&mut self.forecast.thread_counts));
        self.depends_on = BySite::default();
    }

    /// Takes the time of a lane that is not waiting.
    #[inline]
    pub fn spend(&mut self, state: &State, index: usize, activity: Activity, mut length: u64) {
        let (lane, top) = (&mut self.lanes[index], &state.lanes[index].top);
        let Some(task) = lane.tasks.last_mut().filter(|task| !task.is_at_barrier) else {
            return;
        };
        let phase = &mut self.teams[task.root].phase;
        if activity != Activity::Work {
            if top.kind != EventKind::RingFull {
                task.point.burden += length;
                task.unplaced += length;
                phase.cost += length;
            }
            return;
        }
        let mut pieces = task.pieces;
        if self.change.applies(top.code) || lane.inside_changed > 0 {
            length = (length as f64 / self.change.speedup) as u64;
            pieces = pieces.saturating_mul(self.change.split);
        }
        phase.cost += length;
        task.work(&mut phase.graph, top, length, pieces);
        if self.keeps_path && length > 0 && phase.steps.len() < STEP_LIMIT {
            let step = PathStep {
                lane: index,
                start: state.now.saturating_sub(length),
                end: state.now,
            };
            phase.steps.push((task.point.step, step));
            task.point.step = phase.steps.len() as u32;
        }
    }

    /// The lane's innermost task, with all of its time so far in the graph.
    #[inline]
    fn current(&mut self, index: usize) -> Option<(&mut Task, &mut Phase)> {
        let task = self.lanes[index].tasks.last_mut()?;
        let phase = &mut self.teams[task.root].phase;
        task.place(&mut phase.graph);
        Some((task, phase))
    }

    #[inline]
    fn new_task(&mut self, team: usize) -> Box<Task> {
        let mut task = self.spare.pop().unwrap_or_default();
        (task.root, task.pieces) = (self.teams[team].root, 1);
        task
    }

    pub fn begin_team(&mut self, index: usize) {
        let team = slot(&mut self.teams, index);
        (team.root, team.barriers_passed, team.phase.is_later) = (index, 0, false);
        (team.arrivals, team.released) = Default::default();
        self.forecast.begin_phase(&mut team.phase);
    }

    #[inline]
    pub fn begin(&mut self, state: &State, record: &Record) {
        let (index, frame) = (record.lane, &state.lanes[record.lane].top);
        if frame.team == NO_TEAM {
            return;
        }
        match frame.kind {
            EventKind::Parallel => {
                if let Some((task, phase)) = self.current(index) {
                    phase.has_graph = true;
                    let (root, point) = (task.root, task.point.clone());
                    let team = &mut self.teams[frame.team];
                    (team.root, team.released) = (root, point);
                }
            }
            EventKind::ImplicitTask => {
                let mut task = self.new_task(frame.team);
                task.point = self.teams[frame.team].released.clone();
                task.thread_num = frame.detail.min(state.lanes.len() as u64) as usize;
                self.lanes[index].tasks.push(task);
            }
            EventKind::TaskEnqueue => {
                let task = self.create(index, frame);
                self.queued.insert(frame.task, task);
            }
            EventKind::TaskImmediate => {
                let task = self.create(index, frame);
                self.start(index, task);
            }
            EventKind::TaskExecution | EventKind::TaskInTaskwait => {
                let task = self.queued.remove(&frame.task);
                let task = task.unwrap_or_else(|| self.new_task(frame.team));
                self.start(index, task);
            }
            EventKind::Taskwait => {
                if let Some(task) = self.lanes[index].tasks.last_mut() {
                    task.awaited_id = record.fields[2];
                }
            }
            EventKind::Barrier => self.arrive(index, frame.team),
            EventKind::Loop | EventKind::LoopChunk => self.begin_sharing(state, record),
            _ => {}
        }
    }

    #[inline]
    pub fn end(&mut self, state: &State, record: &Record, frame: &Frame) {
        let index = record.lane;
        if frame.team == NO_TEAM {
            return;
        }
        match frame.kind {
            EventKind::Parallel => {
                self.release(state, frame);
                let end = self.teams[frame.team].released.clone();
                if let Some((task, _)) = self.current(index) {
                    task.point = end;
                }
            }
            EventKind::ImplicitTask => {
                self.arrive(index, frame.team);
                self.pop(index);
            }
            EventKind::Barrier => self.leave_barrier(state, index, frame),
            EventKind::Taskwait => {
                let id = self.lanes[index].tasks.last().map_or(0, |it| it.awaited_id);
                self.end_wait(index, frame.detail, id);
            }
            EventKind::Loop | EventKind::LoopChunk => {
                if let Some((task, phase)) = self.current(index) {
                    task.end_sharing(&mut phase.graph, frame, record.fields[0]);
                }
            }
            kind if kind.runs_task() => self.finish(index, frame.team),
            _ => {}
        }
    }

    #[inline]
    fn create(&mut self, index: usize, frame: &Frame) -> Box<Task> {
        let mut task = self.new_task(frame.team);
        let is_chosen = matches!(
            frame.in_place,
            None | Some(InPlace::CutOff | InPlace::NoTeam)
        );
        task.is_call = frame.in_place.is_some() && !(is_chosen && frame.parent != 0);
        (task.id, task.parent) = (frame.task, frame.parent);
        if let Some((creator, phase)) = self.current(index) {
            phase.has_graph = true;
            creator.beget(&mut task);
        }
        if !self.links.is_empty()
            && let Some(links) = self.links.remove(&frame.task)
        {
            for set in &links.follows {
                add_to_list(&mut self.depends_on[frame.site], set.site.get(), 1);
            }
            for set in &links.member_of {
                set.site.set(frame.site);
            }
            task.links = Some(Box::new(links));
        }
        task
    }

    #[inline]
    fn start(&mut self, index: usize, mut task: Box<Task>) {
        if let Some(links) = &mut task.links {
            let graph = &mut self.teams[task.root].phase.graph;
            for set in links.follows.drain(..) {
                task.point.wait_for(&set.point.borrow(), graph);
            }
        }
        self.lanes[index].tasks.push(task);
    }

    #[inline]
    fn finish(&mut self, index: usize, team: usize) {
        let Some((task, phase)) = self.current(index) else {
            return;
        };
        task.tell_waiters(&mut phase.graph);
        let (point, root, is_call) = (std::mem::take(&mut task.point), task.root, task.is_call);
        self.pop(index);
        match self.lanes[index].tasks.last_mut() {
            Some(caller) if is_call => caller.point = point,
            _ => self.lead_to_barrier(team, root, &point),
        }
    }

    #[inline]
    fn pop(&mut self, index: usize) {
        if let Some(mut task) = self.lanes[index].tasks.pop() {
            *task = Task::default();
            self.spare.push(task);
        }
    }

    #[inline]
    fn lead_to_barrier(&mut self, team: usize, root: usize, point: &Point) {
        if let Ok([team, root]) = self.teams.get_disjoint_mut([team, root]) {
            team.arrivals.gather(point, &mut root.phase.graph);
        } else {
            let team = &mut self.teams[team];
            team.arrivals.gather(point, &mut team.phase.graph);
        }
    }

    /// The end of a taskwait of any kind, or one that had nothing to wait for.
    #[inline]
    pub fn end_wait(&mut self, index: usize, awaited: u64, id: u64) {
        let awaited = Awaited::from_code(awaited);
        let links = match awaited {
            Some(Awaited::Dependences) => self.links.remove(&id),
            _ => None,
        };
        let Some((task, phase)) = self.current(index) else {
            return;
        };
        match (awaited, links) {
            (Some(Awaited::Children), _) => task.wait_for_children(&mut phase.graph),
            (Some(Awaited::Taskgroup), _) => task.end_group(&mut phase.graph),
            (_, Some(links)) => task.wait_for_links(&links, &mut phase.graph),
            _ => {}
        }
    }

    pub fn begin_group(&mut self, index: usize) {
        if let Some(task) = self.lanes[index].tasks.last_mut() {
            task.begin_group();
        }
    }

    pub fn depend(&mut self, record: &Record) {
        let [id, address, kind, ..] = record.fields;
        if let Some(task) = self.lanes[record.lane].tasks.last_mut() {
            let kind = DependenceKind::from_code(kind).unwrap_or(DependenceKind::Out);
            let links = self.links.entry(id).or_default();
            task.siblings
                .get_or_insert_default()
                .add(address, kind, links);
        }
    }

    fn arrive(&mut self, index: usize, team: usize) {
        let Some((task, phase)) = self.current(index).filter(|(it, _)| !it.is_at_barrier) else {
            return;
        };
        task.is_at_barrier = true;
        *slot(&mut phase.shares, task.thread_num) = std::mem::take(&mut task.placed);
        let (point, root) = (std::mem::take(&mut task.point), task.root);
        self.lead_to_barrier(team, root, &point);
    }

    fn leave_barrier(&mut self, state: &State, index: usize, frame: &Frame) {
        let passed = self.lanes[index].tasks.last().map(|it| it.barriers_passed);
        // The first thread to leave finds that all have arrived and every task has finished.
        if passed == Some(self.teams[frame.team].barriers_passed) {
            self.release(state, frame);
        }
        if let Some(task) = self.lanes[index].tasks.last_mut() {
            let team = &self.teams[frame.team];
            task.pass_barrier(&team.released, frame.detail != 0);
            task.barriers_passed = team.barriers_passed;
        }
    }

    fn release(&mut self, state: &State, frame: &Frame) {
        let team = &mut self.teams[frame.team];
        let end = std::mem::take(&mut team.arrivals);
        team.barriers_passed += 1;
        if team.root == frame.team {
            let ending = Ending {
                region: state.teams[frame.team].site,
                barrier: frame.site,
                closes_region: frame.kind == EventKind::Parallel || frame.detail != 0,
            };
            self.forecast
                .end_phase(&mut team.phase, &end, ending, &self.change);
        } else if end.length > 0 {
            team.released = end;
        }
    }

    fn begin_sharing(&mut self, state: &State, record: &Record) {
        let frame = &state.lanes[record.lane].top;
        let is_alone = state.teams[frame.team].threads == 1;
        let Some((task, phase)) = self.current(record.lane) else {
            return;
        };
        phase.has_graph = true;
        if frame.kind == EventKind::LoopChunk {
            return task.begin_chunk(record.fields[1]);
        }
        let [_, schedule, iterations, chunk_size, ..] = record.fields;
        let is_sections = schedule == LoopSchedule::Sections as u64;
        // A team of one may get a whole loop as one chunk.
        let grain = (is_alone && !is_sections).then_some(chunk_size.max(1));
        task.sharing = Some(Box::new(Sharing::new(&task.point, grain, iterations)));
    }

    /// A lock has been taken, or a user region has begun.
    pub fn enter(&mut self, index: usize, site: SiteId) {
        self.lanes[index].inside_changed += u32::from(self.change.applies(site));
    }

    /// The end of what [`Span::enter`] began.
    pub fn leave(&mut self, event: &Event, lock: Option<u64>) {
        let lane = &mut self.lanes[event.lane];
        let mut length = event.elapsed();
        if self.change.applies(event.site) {
            lane.inside_changed = lane.inside_changed.saturating_sub(1);
            length = (length as f64 / self.change.speedup) as u64 / self.change.split;
        }
        if let (Some(lock), Some(task)) = (lock, lane.tasks.last()) {
            let held = &mut self.teams[task.root].phase.held;
            if held.len() < STEP_LIMIT || held.contains_key(&lock) {
                *held.entry(lock).or_default() += length;
            }
        }
    }
}
