//! What stands in for events once a trace has reached its limit.
//!
//! Times are ticks in the recorder and the file, and nanoseconds once a trace is open.

use super::holds::{self, Hold};
use super::table;
use crate::event::{Kind, MAX_FIELDS, Phase};
use crate::{Origin, Record};

/// All that happened after the trace's last event.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub periods: Vec<Period>,
    pub lanes: Vec<(Marks, LaneRow, u64)>,
    pub sites: Vec<(Marks, SiteRow, Sum)>,
    /// The events that were open at the end, each lane's from the outermost.
    pub(crate) open: Vec<Record>,
    pub(crate) holds: Vec<Hold>,
}

/// What the program has switched since the limit. `None` means as it was then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    pub sequential: Option<bool>,
    pub parallel: Option<bool>,
    pub recording: Option<bool>,
    /// Whether there has been a parallel start mark.
    pub has_started: bool,
}

/// All the time during which the marks were the same.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    pub marks: Marks,
    pub elapsed: u64,
    pub in_regions: u64,
    /// The part of the rest that a region has followed.
    pub before_regions: u64,
    /// The outermost regions that began.
    pub regions: u64,
    /// The most threads that were in teams at once.
    pub threads: u64,
}

/// A lane's exclusive time, within teams, in one kind of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaneRow {
    pub lane: usize,
    pub kind: Kind,
    /// For a [`Kind::BarrierIdle`]: tasks were outstanding.
    pub with_tasks: bool,
}

/// The records of one kind from one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SiteRow {
    pub kind: Kind,
    pub origin: Origin,
    /// The `why` of a task in place, the `kind` of a lock, or a loop's `schedule`.
    pub variant: u8,
    /// Of a task, up to [`SiteRow::LAST_DEPTH`].
    pub depth: u8,
}

impl SiteRow {
    pub const LAST_DEPTH: u8 = 63;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    /// Of begins and instants, or of what they count.
    pub count: u64,
    /// Exclusive time. For a lock that was acquired or a user region, the time until its end.
    pub time: u64,
}

impl Marks {
    fn code(self) -> u64 {
        let code = |switch: Option<bool>| switch.map_or(0, |on| 2 | u64::from(on));
        code(self.sequential)
            | code(self.parallel) << 2
            | code(self.recording) << 4
            | u64::from(self.has_started) << 6
    }

    fn from_code(code: u64) -> Self {
        let switch = |shift: u32| (code >> shift & 2 != 0).then_some(code >> shift & 1 != 0);
        Self {
            sequential: switch(0),
            parallel: switch(2),
            recording: switch(4),
            has_started: code >> 6 & 1 != 0,
        }
    }
}

#[rustfmt::skip]
impl Totals {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        holds::push(&mut out, &self.holds);
        table::push(&mut out, self.open.iter().map(|it| {
            let mut row = [0; 3 + MAX_FIELDS];
            row[..3].copy_from_slice(&[it.lane as u64, it.nanoseconds, it.kind as u64]);
            row[3..].copy_from_slice(&it.fields);
            row
        }));
        table::push(&mut out, self.periods.iter().map(|it| {
            [it.marks.code(), it.elapsed, it.in_regions, it.before_regions, it.regions, it.threads]
        }));
        table::push(&mut out, self.lanes.iter().map(|(marks, row, time)| {
            [marks.code(), row.lane as u64, row.kind as u64, row.with_tasks.into(), *time]
        }));
        table::push(&mut out, self.sites.iter().map(|(marks, row, sum)| {
            let Origin { kind, address, context } = row.origin;
            let (variant, depth) = (row.variant.into(), row.depth.into());
            [marks.code(), row.kind as u64, kind as u64, address, context, variant, depth,
             sum.count, sum.time]
        }));
        out
    }

    /// `time` converts ticks, and `lane` a lane's number. Rows of unknown lanes are left out.
    pub(crate) fn decode(
        mut payload: &[u8],
        time: impl Fn(u64) -> u64,
        lane: impl Fn(u64) -> Option<usize>,
    ) -> Option<Self> {
        let input = &mut payload;
        let holds = holds::take(input)?;
        let open = table::take(input, |[number, ticks, kind, fields @ ..]: [u64; 3 + MAX_FIELDS]| {
            let (lane, nanoseconds, kind) = (lane(number)?, time(ticks), Kind::from_code(kind)?);
            Some(Record { lane, nanoseconds, kind, phase: Phase::Begin, synthesized: true, fields })
        })?;
        let periods = table::take(input, |[marks, elapsed, inside, before, regions, threads]| {
            let marks = Marks::from_code(marks);
            let [elapsed, in_regions, before_regions] = [elapsed, inside, before].map(&time);
            Some(Period { marks, elapsed, in_regions, before_regions, regions, threads })
        })?;
        let lanes = table::take(input, |[marks, number, kind, with_tasks, ticks]| {
            let (lane, kind, with_tasks) = (lane(number)?, Kind::from_code(kind)?, with_tasks != 0);
            Some((Marks::from_code(marks), LaneRow { lane, kind, with_tasks }, time(ticks)))
        })?;
        let sites = table::take(input, |row| {
            let [marks, kind, origin, address, context, variant, depth, count, ticks] = row;
            let origin = Origin { kind: Kind::from_code(origin)?, address, context };
            let (variant, depth) = (variant as u8, depth.min(SiteRow::LAST_DEPTH.into()) as u8);
            let row = SiteRow { kind: Kind::from_code(kind)?, origin, variant, depth };
            Some((Marks::from_code(marks), row, Sum { count, time: time(ticks) }))
        })?;
        Some(Self { periods, lanes, sites, open, holds })
    }
}
