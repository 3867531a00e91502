//! Puts each stretch of time, and each count, in its row of the totals.

use super::description::{Description, row_of};
use crate::event::Kind;
use crate::time::{self, Activity, Frame, Interval, Listener, Marks, NO_TEAM};
use crate::{LaneRow, Origin, Period, Record, SiteRow, Sum, Totals};
use rustc_hash::FxHashMap;

/// A program need not end its user regions, so a lane's list of spans needs a bound.
const MOST_SPANS: usize = 256;

type State = time::State<Description, ()>;

/// An open user region or recorded lock. These need not nest, so they are no events.
struct Span {
    row: SiteRow,
    /// The name or the lock.
    id: u64,
    start: u64,
}

#[derive(Default)]
pub struct Sums {
    limit_time: u64,
    periods: FxHashMap<Marks, Period>,
    lanes: FxHashMap<(Marks, LaneRow), u64>,
    sites: FxHashMap<(Marks, SiteRow), Sum>,
    /// By lane.
    spans: FxHashMap<usize, Vec<Span>>,
}

impl Sums {
    pub fn new(limit_time: u64) -> Self {
        Self {
            limit_time,
            ..Self::default()
        }
    }

    /// `state` must be settled.
    pub fn totals(&self, state: &State) -> Totals {
        // These count as if they ended now, as they do where a trace's events break off.
        let is_counted = |team: &&time::Team<_>| team.is_running && is_new_region(team);
        let running = state.teams.iter().filter(is_counted).count() as u64;
        let period = |(&marks, period): (&Marks, &Period)| Period {
            marks,
            regions: period.regions + if marks == state.marks { running } else { 0 },
            ..*period
        };
        let (lanes, sites) = (self.lanes.iter(), self.sites.iter());
        Totals {
            periods: self.periods.iter().map(period).collect(),
            lanes: lanes.map(|(key, &time)| (key.0, key.1, time)).collect(),
            sites: sites.map(|(key, &sum)| (key.0, key.1, sum)).collect(),
            serial_lane: Some(state.serial_lane),
            ..Totals::default()
        }
    }

    pub fn forget_spans(&mut self, lane: usize) {
        self.spans.remove(&lane);
    }

    #[inline]
    fn site(&mut self, state: &State, lane: usize, row: SiteRow) -> &mut Sum {
        (self.sites.entry((state.lanes[lane].marks, row))).or_default()
    }

    /// In a region without tasks, the work that leads up to a barrier belongs to that barrier.
    fn arrive(&mut self, state: &mut State, index: usize) {
        let lane = &mut state.lanes[index];
        let Some(task) = (lane.outer.last_mut()).filter(|it| it.row.kind == Kind::ImplicitTask)
        else {
            return;
        };
        let exclusive = task.exclusive(lane.accounted);
        let stretch = exclusive - std::mem::replace(&mut task.before_barrier, exclusive);
        let (row, origin) = (task.row, lane.top.row.origin);
        if !state.teams[task.team].has_had_tasks() {
            let own = self.site(state, index, row);
            let stretch = stretch.min(own.time);
            own.time -= stretch;
            self.site(state, index, SiteRow { origin, ..row }).time += stretch;
        }
    }

    fn begin_span(&mut self, state: &State, lane: usize, row: SiteRow, id: u64) {
        self.site(state, lane, row).count += u64::from(row.kind == Kind::LockAcquired);
        let (spans, start) = (self.spans.entry(lane).or_default(), state.now);
        if spans.len() == MOST_SPANS {
            spans.remove(0);
        }
        spans.push(Span { row, id, start });
    }

    fn end_span(&mut self, state: &State, lane: usize, kind: Kind, id: u64) -> Option<SiteRow> {
        let spans = self.spans.get_mut(&lane)?;
        let at = (spans.iter()).rposition(|span| (span.row.kind, span.id) == (kind, id))?;
        let span = spans.remove(at);
        self.site(state, lane, span.row).time += state.now - span.start;
        Some(span.row)
    }

    /// One that began among the events is known only by its name, and counts from the limit.
    fn end_user_region(&mut self, state: &State, &Record { lane, fields, .. }: &Record) {
        let row = self.end_span(state, lane, Kind::UserBegin, fields[0]);
        let row = row.unwrap_or_else(|| {
            let origin = Origin::OUTSIDE.within(Kind::UserBegin, &fields);
            let row = row_of(Kind::UserEnd, origin, &fields);
            self.site(state, lane, row).time += state.now - self.limit_time;
            row
        });
        self.site(state, lane, row).count += 1;
    }
}

/// Whether it is an outermost region that the events have not counted.
fn is_new_region(team: &time::Team<Description>) -> bool {
    team.outer == NO_TEAM && !team.first.is_among_events
}

impl Listener for Sums {
    type Description = Description;
    type Context = ();

    #[inline]
    fn describe(state: &mut State, record: &Record, _: Kind) -> Description {
        Description::new(record, state.lanes[record.lane].top.row.origin)
    }

    #[inline]
    fn spend(&mut self, state: &State, index: usize, activity: Activity, length: u64) {
        let lane = &state.lanes[index];
        if length > 0 && lane.top.counts_for_lane(activity) {
            let row = LaneRow::new(index, lane.top.row.kind, activity);
            *self.lanes.entry((lane.marks, row)).or_default() += length;
        }
        // A task has its own time wherever it runs.
        if length > 0 && (lane.top.counts_for_site() || lane.top.row.kind.runs_task()) {
            self.site(state, index, lane.top.row).time += length;
        }
    }

    fn elapse(&mut self, _: &State, interval: Interval) {
        let period = self.periods.entry(interval.marks).or_default();
        period.elapsed += interval.length;
        period.in_mpi += interval.in_mpi;
        if let Some(threads) = interval.threads {
            period.in_regions += interval.length;
            period.threads = period.threads.max(threads);
        }
    }

    #[inline]
    fn begin(&mut self, state: &mut State, record: &Record) {
        match record.kind {
            Kind::Parallel => {
                for period in self.periods.values_mut() {
                    period.before_regions = period.serial();
                    if !state.is_past_start_up {
                        period.start_up = period.serial();
                    }
                }
            }
            Kind::Barrier => self.arrive(state, record.lane),
            _ => {}
        }
        let row = state.lanes[record.lane].top.row;
        self.site(state, record.lane, row).count += u64::from(record.kind != Kind::LoopChunk);
    }

    #[inline]
    fn end(&mut self, state: &mut State, record: &Record, frame: &Frame<Description>) {
        match frame.row.kind {
            Kind::Parallel if is_new_region(&state.teams[frame.team]) => {
                self.periods.entry(state.marks).or_default().regions += 1;
            }
            Kind::Loop => {
                let row = row_of(Kind::LoopChunk, frame.row.origin, &record.fields);
                self.site(state, record.lane, row).count += record.fields[0];
            }
            _ => {}
        }
    }

    fn instant(&mut self, state: &mut State, record: &Record) {
        let (lane, fields) = (record.lane, &record.fields);
        let row = row_of(record.kind, state.lanes[lane].top.row.origin, fields);
        match record.kind {
            Kind::Taskwait => self.site(state, lane, row).count += 1,
            Kind::FoldedTasks => self.site(state, lane, row).count += fields[3],
            Kind::FoldedLocks => self.site(state, lane, row).count += fields[2],
            Kind::LockAcquired => self.begin_span(state, lane, row, fields[1]),
            Kind::UserBegin => self.begin_span(state, lane, row, fields[0]),
            Kind::LockReleased => drop(self.end_span(state, lane, Kind::LockAcquired, fields[0])),
            Kind::UserEnd => self.end_user_region(state, record),
            _ => {}
        }
    }
}
