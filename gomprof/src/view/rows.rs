//! Which row of the timeline shows each lane of a run.
//!
//! Where there are many threads or processes, one that starts takes the place of one that has ended.

use crate::report::{Lane, Report};
use crate::tree::ProcessTree;
use crate::units::count;
use instr::Trace;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

/// Up to this many threads of a process, and processes of a run, have places of their own.
const MOST_THREADS_APART: usize = 64;
const MOST_PROCESSES_APART: usize = 16;

/// Adjacent rows of one group stand under its name, if there are several groups.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub label: String,
    pub group: String,
    /// Only threads count in the sums over rows.
    pub is_thread: bool,
}

pub struct Rows {
    pub all: Vec<Row>,
    /// By lane of the run.
    pub of_lane: Vec<usize>,
}

/// The first lane is then drawn for as long as its process.
pub fn starts_on_main_thread(trace: &Trace) -> bool {
    (trace.lanes().first()).is_some_and(|it| it.thread_id == trace.process().pid)
}

/// For each of `lives`, a place that is free when it starts. Places are numbered in the order of
/// `lives`, since a team's threads start in any order.
fn places(lives: &[Range<u64>]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..lives.len());
    order.sort_by_key(|&at| lives[at].start);
    let mut places = vec![0; lives.len()];
    let (mut taken, mut free) = (
        BinaryHeap::<Reverse<(u64, usize)>>::new(),
        BinaryHeap::new(),
    );
    for at in order {
        while let Some(&Reverse((end, place))) = taken.peek()
            && end <= lives[at].start
        {
            taken.pop();
            free.push(Reverse(place));
        }
        places[at] = free.pop().map_or(taken.len(), |it| it.0);
        taken.push(Reverse((lives[at].end, places[at])));
    }
    let mut numbers = FxHashMap::default();
    let number = |place| {
        let unused = numbers.len();
        *numbers.entry(place).or_insert(unused)
    };
    places.into_iter().map(number).collect()
}

impl Rows {
    pub fn of(tree: &mut ProcessTree) -> std::io::Result<Self> {
        let mut within_process =
            Vec::from_iter(tree.members.iter().flat_map(|it| 0..it.lanes.len()));
        tree.for_each_trace(
            |it| it.lanes.len() > MOST_THREADS_APART,
            |member, trace| {
                let mut lives = trace.lane_times();
                if starts_on_main_thread(trace) {
                    lives[0] = member.time.clone();
                }
                within_process[member.lanes.clone()].copy_from_slice(&places(&lives));
            },
        )?;
        let members = &tree.members;
        let groups = match members.len() > MOST_PROCESSES_APART {
            true => places(&Vec::from_iter(members.iter().map(|it| it.time.clone()))),
            false => Vec::from_iter(0..members.len()),
        };
        let mut order = Vec::from_iter(0..members.len());
        order.sort_by_key(|&at| groups[at]);
        let mut rows = Self {
            all: Vec::new(),
            of_lane: within_process,
        };
        for group in order.chunk_by(|&a, &b| groups[a] == groups[b]) {
            let first = &members[group[0]].process;
            let name = match group.len() as u64 {
                _ if members.len() == 1 => "Threads".into(),
                1 => format!("Process {}", first.pid),
                all => format!("{} processes in turn, from {}", count(all), first.pid),
            };
            rows.add_group(name, group.iter().flat_map(|&at| members[at].lanes.clone()));
        }
        Ok(rows)
    }

    /// So far, the rows of `lanes` count from the group's first.
    fn add_group(&mut self, group: String, lanes: impl Iterator<Item = usize>) {
        // By row: its first lane, and how many it has.
        let (first_row, mut rows) = (self.all.len(), BTreeMap::new());
        for lane in lanes {
            rows.entry(self.of_lane[lane]).or_insert((lane, 0)).1 += 1;
            self.of_lane[lane] += first_row;
        }
        self.all.extend(rows.into_values().map(|(lane, all)| Row {
            label: match all {
                1 => format!("Thread {lane}"),
                _ => format!("Thread {lane} +{}", count(all - 1)),
            },
            group: group.clone(),
            is_thread: true,
        }));
    }

    /// The page takes a report's lanes for rows.
    pub fn renumbered(&self, mut report: Report) -> Report {
        report.renumber_lanes(|lane| self.of_lane[lane]);
        let mut rows = vec![Lane::default(); self.all.len()];
        for (lane, &row) in report.lanes.iter().zip(&self.of_lane) {
            rows[row].thread_id = lane.thread_id;
            rows[row].books += lane.books;
        }
        report.lanes = rows;
        for it in &mut report.processes {
            let rows = self.of_lane[it.first_lane..][..it.lane_count]
                .iter()
                .copied();
            it.first_lane = rows.clone().min().unwrap_or(0);
            it.lane_count = rows.max().map_or(0, |last| last + 1 - it.first_lane);
        }
        report
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_place_is_taken_again_once_it_is_free() {
        let lives = [0..100, 5..9, 0..5, 6..7, 7..20, 10..11];
        assert_eq!(super::places(&lives), [0, 1, 1, 2, 2, 1]);
    }

    #[test]
    fn threads_that_run_together_stay_in_order() {
        assert_eq!(super::places(&[0..9, 3..9, 1..9, 2..9]), [0, 1, 2, 3]);
    }
}
