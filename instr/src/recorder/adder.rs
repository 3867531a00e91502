//! Adds records up, in place of writing them, once the trace has reached its limit.
//!
//! It takes all lanes' records in time order. Its rules are those by which `gomprof` keeps its
//! books, so that the totals go on where the events stop.

use crate::event::{Kind, Mark, Phase};
use crate::format::records::Fields;
use crate::format::totals::{LaneRow, Marks, Period, SiteRow, Sum, Totals};
use crate::{Hold, Origin, Record};
use rustc_hash::FxHashMap;

/// Of a lane's open events, this many of the innermost are listed, and its regions.
const LISTED_EVENTS: usize = 64;
/// A program need not end its user regions, so their list needs a bound.
const MOST_SPANS: usize = 256;

/// An open event.
#[derive(Clone, Copy)]
struct Frame {
    row: SiteRow,
    /// The innermost region around it, or 0.
    region: u64,
    start: u64,
    fields: Fields,
    /// For an implicit task: its exclusive time since its last barrier.
    stretch: u64,
}

impl Frame {
    /// Outside every event a worker waits for `region` to start or end, if that is running.
    fn outside(region: u64) -> Self {
        Self {
            row: row_of(Kind::BarrierIdle, Origin::OUTSIDE, &Fields::default()),
            region,
            start: 0,
            fields: Fields::default(),
            stretch: 0,
        }
    }
}

struct Lane {
    top: Frame,
    outer: Vec<Frame>,
    /// Its time is counted up to here.
    counted: u64,
    /// Its team's [`Team::time_with_tasks`] at `counted`.
    task_clock: u64,
    /// Those of its region, for a worker whose last records come after a mark.
    marks: Marks,
    /// Its open user regions and recorded locks, with the name or lock and the start of each.
    spans: Vec<(SiteRow, u64, u64)>,
}

#[derive(Default)]
struct Team {
    start: u64,
    /// The threads that it adds to those in teams.
    threads: u64,
    workers: Vec<usize>,
    /// Tasks that were queued at the limit are missing, until the queues first run empty.
    outstanding: u64,
    with_tasks: u64,
    changed: u64,
}

impl Team {
    /// A clock that runs only while tasks are outstanding.
    fn time_with_tasks(&self, now: u64) -> u64 {
        self.with_tasks + (now - self.changed) * self.outstanding.min(1)
    }

    fn add_tasks(&mut self, now: u64, count: i64) {
        (self.with_tasks, self.changed) = (self.time_with_tasks(now), now);
        self.outstanding = self.outstanding.saturating_add_signed(count);
    }
}

#[derive(Default)]
pub struct Adder {
    limit_time: u64,
    now: u64,
    marks: Marks,
    lanes: Vec<Lane>,
    /// The regions that are running.
    teams: FxHashMap<u64, Team>,
    /// `periods` are counted up to here.
    counted: u64,
    periods: FxHashMap<Marks, Period>,
    lane_times: FxHashMap<(Marks, LaneRow), u64>,
    sums: FxHashMap<(Marks, SiteRow), Sum>,
}

impl Adder {
    /// Starts at `now`. `open` has the begins of the events that are open then, by lane and start.
    pub fn new(now: u64, mut open: Vec<(usize, u64, Kind, Fields)>) -> Self {
        let mut adder = Self::default();
        open.sort_by_key(|&(_, start, ..)| start);
        for (lane, start, kind, fields) in open {
            adder.take(lane, start.min(now), kind, Phase::Begin, &fields);
        }
        // All of that is in the events.
        adder.pass_time(now);
        (adder.periods, adder.lane_times, adder.sums) = Default::default();
        (adder.lanes.iter_mut()).for_each(|lane| lane.top.stretch = 0);
        adder.limit_time = now;
        adder
    }

    #[inline]
    pub fn take(&mut self, lane: usize, ticks: u64, kind: Kind, phase: Phase, fields: &Fields) {
        self.now = self.now.max(ticks);
        while self.lanes.len() <= lane {
            self.lanes.push(Lane {
                top: Frame::outside(0),
                outer: Vec::new(),
                counted: self.limit_time,
                task_clock: 0,
                marks: self.marks,
                spans: Vec::new(),
            });
        }
        match phase {
            Phase::Begin => self.begin(lane, kind, fields),
            Phase::End => self.end(lane, fields),
            Phase::Instant => self.instant(lane, kind, fields),
        }
    }

    /// Ends what a lane has left open, so that another thread can have its number.
    pub fn close(&mut self, index: usize) {
        while (self.lanes.get(index)).is_some_and(|lane| !lane.outer.is_empty()) {
            self.end(index, &Fields::default());
        }
        (self.lanes.get_mut(index).into_iter()).for_each(|lane| lane.spans.clear());
    }

    /// Everything from the limit up to `now`.
    pub fn totals(&mut self, now: u64, holds: Vec<Hold>) -> Totals {
        self.pass_time(now);
        let lanes = self.lane_times.iter();
        let sites = self.sums.iter();
        let open = self.lanes.iter().enumerate();
        Totals {
            periods: self.periods.values().copied().collect(),
            lanes: lanes.map(|(key, &time)| (key.0, key.1, time)).collect(),
            sites: sites.map(|(key, &sum)| (key.0, key.1, sum)).collect(),
            open: open.flat_map(|(at, lane)| open_events(at, lane)).collect(),
            holds,
        }
    }

    fn pass_time(&mut self, now: u64) {
        self.now = self.now.max(now);
        self.count_period();
        for index in 0..self.lanes.len() {
            let lane = &self.lanes[index];
            // A worker outside any team may yet turn out to have been waiting to start.
            if !lane.outer.is_empty() || self.teams.contains_key(&lane.top.region) {
                self.catch_up(index);
            }
        }
    }

    fn count_period(&mut self) -> &mut Period {
        let length = self.now - std::mem::replace(&mut self.counted, self.now);
        let period = self.periods.entry(self.marks).or_default();
        period.marks = self.marks;
        period.elapsed += length;
        if !self.teams.is_empty() {
            period.in_regions += length;
            let threads = self.teams.values().map(|team| team.threads).sum();
            period.threads = period.threads.max(threads);
        }
        period
    }

    #[inline]
    fn sum(&mut self, lane: usize, row: SiteRow) -> &mut Sum {
        self.sums.entry((self.lanes[lane].marks, row)).or_default()
    }

    /// Counts the lane's time up to now.
    #[inline]
    fn catch_up(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        let length = self.now - lane.counted;
        let (row, marks) = (lane.top.row, lane.marks);
        let team = self.teams.get(&lane.top.region);
        // The time of a worker that is slow to leave its region may belong to the next one.
        if team.is_none() && lane.top.region != 0 && !lane.outer.is_empty() {
            return;
        }
        lane.counted = self.now;
        let Some(team) = team else {
            if runs_task(row.kind) {
                self.sum(index, row).time += length;
            }
            return;
        };
        let task_clock = team.time_with_tasks(self.now);
        let since = std::mem::replace(&mut lane.task_clock, task_clock);
        let with_tasks = match row.kind == Kind::BarrierIdle && !lane.outer.is_empty() {
            true => task_clock.saturating_sub(since).min(length),
            false => 0,
        };
        lane.top.stretch += length;
        for (with_tasks, time) in [(false, length - with_tasks), (true, with_tasks)] {
            if time > 0 {
                let (lane, kind) = (index, row.kind);
                let row = LaneRow {
                    lane,
                    kind,
                    with_tasks,
                };
                *self.lane_times.entry((marks, row)).or_default() += time;
            }
        }
        self.sum(index, row).time += length;
    }

    fn begin(&mut self, index: usize, kind: Kind, fields: &Fields) {
        if kind == Kind::ImplicitTask && self.lanes[index].top.region != fields[3] {
            self.join_team(index, fields[3]);
        }
        self.catch_up(index);
        let outer = self.lanes[index].top;
        let frame = Frame {
            row: row_of(kind, outer.row.origin, fields),
            region: match kind {
                Kind::Parallel => fields[1],
                Kind::ImplicitTask => fields[3],
                _ => outer.region,
            },
            start: self.now,
            fields: *fields,
            stretch: 0,
        };
        match kind {
            Kind::Parallel => self.open_team(fields, self.teams.contains_key(&outer.region)),
            Kind::TaskEnqueue | Kind::TaskImmediate => self.add_tasks(frame.region, 1),
            Kind::Barrier => self.end_stretch(index, frame.row.origin),
            _ => {}
        }
        self.sum(index, frame.row).count += u64::from(kind != Kind::LoopChunk);
        let lane = &mut self.lanes[index];
        lane.outer.push(std::mem::replace(&mut lane.top, frame));
    }

    /// In a region without tasks, the work that leads up to a barrier belongs to that barrier.
    fn end_stretch(&mut self, index: usize, origin: Origin) {
        let top = &mut self.lanes[index].top;
        let (row, stretch) = (top.row, std::mem::take(&mut top.stretch));
        let team = self.teams.get(&top.region);
        let has_tasks = team.is_some_and(|team| team.outstanding + team.with_tasks > 0);
        if row.kind == Kind::ImplicitTask && !has_tasks {
            let own = self.sum(index, row);
            let stretch = stretch.min(own.time);
            own.time -= stretch;
            self.sum(index, SiteRow { origin, ..row }).time += stretch;
        }
    }

    fn add_tasks(&mut self, region: u64, count: i64) {
        if let Some(team) = self.teams.get_mut(&region) {
            team.add_tasks(self.now, count);
        }
    }

    fn open_team(&mut self, fields: &Fields, is_nested: bool) {
        self.count_period().regions += u64::from(!is_nested);
        for period in self.periods.values_mut() {
            period.before_regions = period.elapsed - period.in_regions;
        }
        let team = Team {
            start: self.now,
            threads: fields[3].saturating_sub(is_nested.into()),
            ..Team::default()
        };
        self.teams.insert(fields[1], team);
    }

    /// A worker belongs to its region from start to end, so it waits before and after its share.
    fn join_team(&mut self, index: usize, region: u64) {
        let Some(team) = self.teams.get_mut(&region) else {
            return;
        };
        team.workers.push(index);
        let start = team.start.max(self.limit_time);
        let lane = &self.lanes[index];
        if lane.outer.is_empty() {
            if self.teams.contains_key(&lane.top.region) {
                self.catch_up(index);
            }
            let lane = &mut self.lanes[index];
            (lane.top, lane.counted) = (Frame::outside(region), lane.counted.max(start));
        }
    }

    fn end(&mut self, index: usize, fields: &Fields) {
        self.catch_up(index);
        let lane = &mut self.lanes[index];
        let Some(outer) = lane.outer.pop() else {
            return;
        };
        let frame = std::mem::replace(&mut lane.top, outer);
        if lane.outer.is_empty() {
            lane.marks = self.marks;
        }
        match frame.row.kind {
            Kind::Parallel => self.close_team(frame.region),
            Kind::Loop => {
                let row = row_of(Kind::LoopChunk, frame.row.origin, fields);
                self.sum(index, row).count += fields[0];
            }
            kind if runs_task(kind) => self.add_tasks(frame.region, -1),
            _ => {}
        }
    }

    fn close_team(&mut self, region: u64) {
        self.count_period();
        let team = self.teams.get_mut(&region);
        for worker in team.map_or(Vec::new(), |team| std::mem::take(&mut team.workers)) {
            self.catch_up(worker);
        }
        self.teams.remove(&region);
    }

    fn instant(&mut self, index: usize, kind: Kind, fields: &Fields) {
        let row = row_of(kind, self.lanes[index].top.row.origin, fields);
        match kind {
            Kind::Taskwait => self.sum(index, row).count += 1,
            Kind::FoldedTasks => self.sum(index, row).count += fields[3],
            Kind::FoldedLocks => self.sum(index, row).count += fields[2],
            Kind::LockAcquired => self.begin_span(index, row, fields[1]),
            Kind::UserBegin => self.begin_span(index, row, fields[0]),
            Kind::LockReleased => drop(self.end_span(index, Kind::LockAcquired, fields[0])),
            Kind::UserEnd => self.end_user_region(index, fields),
            Kind::Mark | Kind::Recording => self.switch(kind, fields[0]),
            _ => {}
        }
    }

    fn begin_span(&mut self, index: usize, row: SiteRow, id: u64) {
        self.sum(index, row).count += u64::from(row.kind == Kind::LockAcquired);
        let spans = &mut self.lanes[index].spans;
        if spans.len() == MOST_SPANS {
            spans.remove(0);
        }
        spans.push((row, id, self.now));
    }

    fn end_span(&mut self, index: usize, kind: Kind, id: u64) -> Option<SiteRow> {
        let spans = &mut self.lanes[index].spans;
        let at = (spans.iter()).rposition(|span| (span.0.kind, span.1) == (kind, id))?;
        let (row, _, start) = spans.remove(at);
        self.sum(index, row).time += self.now - start;
        Some(row)
    }

    /// One that began among the events is known only by its name, and counts from the limit.
    fn end_user_region(&mut self, index: usize, fields: &Fields) {
        let row = self.end_span(index, Kind::UserBegin, fields[0]);
        let row = row.unwrap_or_else(|| {
            let origin = Origin::OUTSIDE.within(Kind::UserBegin, fields);
            let row = row_of(Kind::UserEnd, origin, fields);
            self.sum(index, row).time += self.now - self.limit_time;
            row
        });
        self.sum(index, row).count += 1;
    }

    fn switch(&mut self, kind: Kind, code: u64) {
        self.pass_time(self.now);
        let marks = &mut self.marks;
        match (kind, Mark::from_code(code)) {
            (Kind::Recording, _) => marks.recording = Some(code != 0),
            (_, Some(Mark::SequentialStart)) => marks.sequential = Some(true),
            (_, Some(Mark::SequentialEnd)) => marks.sequential = Some(false),
            (_, Some(Mark::ParallelStart)) => {
                (marks.parallel, marks.has_started) = (Some(true), true)
            }
            (_, Some(Mark::ParallelEnd)) => marks.parallel = Some(false),
            (_, None) => {}
        }
        for lane in &mut self.lanes {
            let region = lane.top.region;
            if lane.outer.is_empty() || region == 0 || self.teams.contains_key(&region) {
                lane.marks = self.marks;
            }
        }
    }
}

fn runs_task(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, TaskExecution | TaskImmediate | TaskInTaskwait)
}

#[inline]
fn row_of(kind: Kind, around: Origin, fields: &Fields) -> SiteRow {
    use Kind::*;
    let (variant, depth) = match kind {
        TaskEnqueue | TaskExecution | TaskImmediate | TaskInTaskwait => (fields[4], fields[3]),
        FoldedTasks => (fields[2], fields[1]),
        LockWait | LockAcquired => (fields[2], 0),
        FoldedLocks | Loop => (fields[1], 0),
        _ => (0, 0),
    };
    SiteRow {
        kind,
        origin: around.within(kind, fields),
        variant: variant as u8,
        depth: depth.min(SiteRow::LAST_DEPTH.into()) as u8,
    }
}

fn open_events(index: usize, lane: &Lane) -> impl Iterator<Item = Record> {
    let frames = lane.outer.iter().chain([&lane.top]).enumerate().skip(1);
    let is_listed = |(at, frame): &(usize, &Frame)| {
        at + LISTED_EVENTS > lane.outer.len()
            || matches!(frame.row.kind, Kind::Parallel | Kind::ImplicitTask)
    };
    frames.filter(is_listed).map(move |(_, frame)| Record {
        lane: index,
        nanoseconds: frame.start,
        kind: frame.row.kind,
        phase: Phase::Begin,
        synthesized: true,
        fields: frame.fields,
    })
}
