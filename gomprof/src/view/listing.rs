//! The events that a page lists: all of them or, past a limit, the longest.
//!
//! An event is no longer than the one around it, so a listed event's enclosing ones are listed.

use super::columns::Column;
use super::kinds::Kind;
use crate::events::Event;
use instr::event::InPlace;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Omitted events are counted in this many equal parts of the window.
const OMISSION_BINS: usize = 4096;
/// So many dependences take as much of a page as one event.
const EDGES_PER_EVENT: usize = 4;

/// What the page says of an event, by the index that [`note`] gives.
pub const NOTES: [&str; 5] = ["", "cut-off", "if(0)", "final", "no team"];

fn note(event: &Event) -> u64 {
    match event.in_place {
        None => 0,
        Some(InPlace::CutOff) => 1,
        Some(InPlace::IfClause) => 2,
        Some(InPlace::Final) => 3,
        Some(InPlace::NoTeam) => 4,
    }
}

struct Listed {
    event: Event,
    predecessors: Box<[u64]>,
    /// Set once all events are known.
    row: u32,
}

impl Listed {
    fn weight(&self) -> usize {
        EDGES_PER_EVENT + self.predecessors.len()
    }
}

pub struct Listing {
    window: Range<u64>,
    listed: Vec<Listed>,
    /// Shorter events are omitted.
    shortest: u64,
    omitted: Vec<u64>,
    weight: usize,
    most_weight: usize,
}

impl Listing {
    pub fn new(window: Range<u64>, most_events: usize) -> Self {
        Self {
            window,
            listed: Vec::new(),
            shortest: 0,
            omitted: vec![0; OMISSION_BINS],
            weight: 0,
            most_weight: most_events * EDGES_PER_EVENT,
        }
    }

    /// `predecessors` are the tasks that the event's task depended on.
    #[inline]
    pub fn add(&mut self, event: &Event, predecessors: Vec<u64>) {
        if event.end < self.window.start || event.start > self.window.end {
            return;
        }
        if event.elapsed() < self.shortest {
            return self.omit(event);
        }
        let listed = Listed {
            event: *event,
            predecessors: predecessors.into(),
            row: 0,
        };
        self.weight += listed.weight();
        self.listed.push(listed);
        if self.weight > self.most_weight * 2 {
            self.trim();
        }
    }

    #[inline]
    fn omit(&mut self, event: &Event) {
        let Range { start, end } = self.window;
        let position = event.start.saturating_sub(start) as f64 / (end - start) as f64;
        self.omitted[((position * OMISSION_BINS as f64) as usize).min(OMISSION_BINS - 1)] += 1;
    }

    /// Omits the shortest events, until the rest are within the limit.
    #[cold]
    fn trim(&mut self) {
        let listed = self.listed.iter();
        let mut lengths: Vec<_> = listed.map(|it| (it.event.elapsed(), it.weight())).collect();
        lengths.sort_unstable();
        for (elapsed, weight) in lengths {
            if self.weight <= self.most_weight && elapsed >= self.shortest {
                break;
            }
            self.weight -= weight;
            self.shortest = elapsed.saturating_add(1);
        }
        let (mut listed, shortest) = (std::mem::take(&mut self.listed), self.shortest);
        for short in listed.extract_if(.., |it| it.event.elapsed() < shortest) {
            self.omit(&short.event);
        }
        self.listed = listed;
    }

    /// Gives the length under which events were omitted, and the rest.
    pub fn pack(mut self, lanes: usize) -> (u64, PackedEvents) {
        self.trim();
        let listed = &mut self.listed;
        listed.sort_by_key(|it| (it.event.lane, it.event.start, Reverse(it.event.end)));
        let (mut rows, mut per_row) = (vec![0; lanes], Vec::new());
        for of_lane in listed.chunk_by_mut(|a, b| a.event.lane == b.event.lane) {
            assign_rows(of_lane);
            for row in of_lane.chunk_by(|a, b| a.row == b.row) {
                rows[row[0].event.lane] += 1;
                per_row.push(row.len() as u64);
            }
        }
        let events = PackedEvents::new(listed, rows, per_row, self.omitted);
        (self.shortest, events)
    }
}

/// Reorders a lane's events, which come in order of start, by row. No two in a row overlap.
///
/// Events that need not nest each take the first free row, and those that nest follow below.
fn assign_rows(lane: &mut [Listed]) {
    let nests = |listed: &Listed| listed.event.kind.nests();
    let mut busy_until = BinaryHeap::<Reverse<(u64, u32)>>::new();
    let mut free = BinaryHeap::new();
    for listed in lane.iter_mut().filter(|listed| !nests(listed)) {
        while let Some(&Reverse((end, row))) = busy_until.peek()
            && end <= listed.event.start
        {
            busy_until.pop();
            free.push(Reverse(row));
        }
        listed.row = free.pop().map_or(busy_until.len() as u32, |row| row.0);
        busy_until.push(Reverse((listed.event.end, listed.row)));
    }
    let taken = (busy_until.len() + free.len()) as u32;
    for listed in lane.iter_mut().filter(|listed| nests(listed)) {
        listed.row = taken + listed.event.nesting;
    }
    lane.sort_by_key(|listed| (listed.row, listed.event.start, listed.event.end));
}

/// What `viewer/src/events.js` reads. Events come by lane, then by row, then by start.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PackedEvents {
    /// By lane.
    rows: Column,
    /// By row.
    per_row: Column,
    /// By event: the time since the start of the one before it in its row, or else of the trace.
    start_step: Column,
    elapsed: Column,
    exclusive: Column,
    kind: Column,
    site: Column,
    note: Column,
    folded: Column,
    /// For an MPI call: 1 more than the rank at its other end, and its bytes.
    peer: Column,
    bytes: Column,
    /// An index into the ids, of which the first is 0, for no task.
    task: Column,
    parent: Column,
    /// The halves of each task's id, in order of id.
    id_high: Column,
    id_low: Column,
    /// By dependence.
    predecessor: Column,
    successor: Column,
    /// By part of the window.
    omitted: Column,
}

impl PackedEvents {
    fn new(listed: &[Listed], rows: Vec<u64>, per_row: Vec<u64>, omitted: Vec<u64>) -> Self {
        let events = listed.iter().map(|listed| &listed.event);
        let ids = events.clone().flat_map(|event| [event.task, event.parent]);
        let mut ids: Vec<_> = ids.chain([0]).collect();
        ids.sort_unstable();
        ids.dedup();
        let index = |id: u64| ids.binary_search(&id).ok().map(|index| index as u64);
        let edges = listed.iter().flat_map(|listed| {
            let predecessors = listed.predecessors.iter();
            predecessors.filter_map(|&id| index(id).zip(index(listed.event.task)))
        });
        let column = |value: &dyn Fn(&Event) -> u64| events.clone().map(value).collect();
        let by_row = listed.chunk_by(|a, b| (a.event.lane, a.row) == (b.event.lane, b.row));
        let steps = by_row.flat_map(|row| {
            let starts = row.iter().map(|listed| listed.event.start);
            starts.scan(0, |last, start| {
                Some(start - std::mem::replace(last, start))
            })
        });
        Self {
            rows: rows.into_iter().collect(),
            per_row: per_row.into_iter().collect(),
            start_step: steps.collect(),
            elapsed: column(&Event::elapsed),
            exclusive: column(&|event| event.exclusive),
            kind: column(&|event| Kind::Event(event.kind).index()),
            site: column(&|event| event.site.into()),
            note: column(&note),
            folded: column(&|event| event.folded),
            peer: column(&|event| event.peer.map_or(0, |peer| u64::from(peer) + 1)),
            bytes: column(&|event| event.bytes),
            task: column(&|event| index(event.task).unwrap_or(0)),
            parent: column(&|event| index(event.parent).unwrap_or(0)),
            id_high: ids.iter().map(|id| id >> 32).collect(),
            id_low: ids.iter().map(|id| id & 0xffff_ffff).collect(),
            predecessor: edges.clone().map(|edge| edge.0).collect(),
            successor: edges.map(|edge| edge.1).collect(),
            omitted: omitted.into_iter().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::EventKind;

    fn event(kind: EventKind, time: Range<u64>, nesting: u32) -> Event {
        Event {
            kind,
            lane: 0,
            task: 1,
            parent: 0,
            start: time.start,
            end: time.end,
            exclusive: 0,
            site: 0,
            nesting,
            folded: 0,
            in_place: None,
            peer: None,
            bytes: 0,
        }
    }

    #[test]
    fn the_longest_events_are_listed_and_the_rest_counted() {
        let mut listing = Listing::new(0..1 << 30, 100);
        for at in 0..10_000 {
            let (start, length) = (at * 10_000, at * 7919 % 10_000);
            let task = event(EventKind::TaskExecution, start..start + length, 0);
            listing.add(&task, Vec::new());
        }
        listing.trim();
        let mut lengths: Vec<_> = listing.listed.iter().map(|it| it.event.elapsed()).collect();
        lengths.sort_unstable();
        assert_eq!(lengths, Vec::from_iter(9900..10_000));
        assert_eq!(listing.shortest, 9900);
        assert_eq!(listing.omitted.iter().sum::<u64>(), 9900);
    }

    #[test]
    fn events_outside_the_window_take_no_room() {
        let mut listing = Listing::new(100..200, 3);
        for time in [0..50, 90..110, 150..151, 199..900, 300..1000] {
            listing.add(&event(EventKind::TaskExecution, time, 0), Vec::new());
        }
        listing.trim();
        let starts: Vec<_> = listing.listed.iter().map(|it| it.event.start).collect();
        assert_eq!((starts, listing.shortest), (vec![90, 150, 199], 0));
    }

    #[test]
    fn events_that_overlap_get_rows_of_their_own() {
        let mut lane = [
            event(EventKind::ImplicitTask, 0..100, 0),
            event(EventKind::User, 10..50, 0),
            event(EventKind::LockHold, 40..70, 1),
            event(EventKind::User, 50..60, 0),
            event(EventKind::Barrier, 80..100, 1),
        ]
        .map(|event| Listed {
            event,
            predecessors: Box::default(),
            row: 0,
        });
        assign_rows(&mut lane);
        let rows = lane.map(|listed| (listed.event.start, listed.row));
        assert_eq!(rows, [(10, 0), (50, 0), (40, 1), (0, 2), (80, 3)]);
    }
}
