//! What the aggregator keeps of an open event.

use crate::event::{Kind, Phase};
use crate::format::records::Fields;
use crate::{Origin, Record, SiteRow};

#[derive(Clone, Copy)]
pub struct Description {
    pub row: SiteRow,
    /// The time and fields of its begin.
    began: u64,
    fields: Fields,
    /// For a team's first event: the region began before the limit.
    pub is_among_events: bool,
    /// For an implicit task: its exclusive time up to its latest barrier.
    pub before_barrier: u64,
}

impl Description {
    #[inline]
    pub fn new(record: &Record, around: Origin) -> Self {
        Self {
            row: row_of(record.kind, around, &record.fields),
            began: record.nanoseconds,
            fields: record.fields,
            is_among_events: false,
            before_barrier: 0,
        }
    }

    /// The record that began it.
    pub fn begin(&self, lane: usize) -> Record {
        Record {
            lane,
            nanoseconds: self.began,
            kind: self.row.kind,
            phase: Phase::Begin,
            synthesized: true,
            fields: self.fields,
        }
    }
}

/// Outside every event.
impl Default for Description {
    fn default() -> Self {
        let fields = Fields::default();
        Self {
            row: row_of(Kind::InitialTask, Origin::OUTSIDE, &fields),
            began: 0,
            fields,
            is_among_events: false,
            before_barrier: 0,
        }
    }
}

/// The row of a record that lies directly within an event whose origin is `around`.
#[inline]
pub fn row_of(kind: Kind, around: Origin, fields: &Fields) -> SiteRow {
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
