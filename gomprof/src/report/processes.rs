//! The processes of a run.

use super::TimeBreakdown;
use crate::units::plural;
use serde::Serialize;
use std::collections::HashMap;

#[derive(Clone, Debug, Serialize)]
pub struct Process {
    pub pid: u32,
    pub file: String,
    pub command: Vec<String>,
    pub host: String,
    pub end: ProcessEnd,
    pub finished: bool,
    /// When its trace starts, on the run's clock.
    pub start_seconds: f64,
    pub elapsed_seconds: f64,
    pub threads: u32,
    pub region_count: u64,
    pub parallel_seconds: f64,
    pub work_seconds: f64,
    /// Blocked between its regions while other processes ran.
    pub waiting_seconds: f64,
    /// That of all its threads.
    pub cpu_seconds: f64,
    /// Its part of the report's lanes.
    pub first_lane: usize,
    pub lane_count: usize,
    pub books: TimeBreakdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessEnd {
    Exited,
    Exec,
    /// By a signal outside every region, as a pool's workers are.
    Stopped,
    Running,
    /// Or its trace was cut short.
    Killed,
}

/// A time in which a process had up to `threads` in teams.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub from: f64,
    pub to: f64,
    pub threads: u32,
}

/// The notices of any number of processes, as a short list.
#[derive(Default)]
pub struct ProcessNotices {
    processes: u64,
    groups: Vec<Alike>,
    /// By a notice's words, without its figures and their units.
    indices: HashMap<String, usize>,
}

struct Alike {
    /// The first, and its process.
    text: String,
    pid: u32,
    processes: u64,
    are_equal: bool,
}

impl ProcessNotices {
    /// Call it once for each process.
    pub fn add(&mut self, pid: u32, notices: impl IntoIterator<Item = String>) {
        self.processes += 1;
        let mut own = Vec::new();
        for text in notices {
            let is_word = |it: &&str| it.len() > 3 && !it.starts_with(|it: char| it.is_numeric());
            let mut words: String = text.split(' ').filter(is_word).collect();
            own.push(words.clone());
            // Two of one process are never one.
            words += &own.iter().filter(|it| **it == words).count().to_string();
            let index = *self.indices.entry(words).or_insert(self.groups.len());
            match self.groups.get_mut(index) {
                Some(group) => {
                    group.processes += 1;
                    group.are_equal &= group.text == text;
                }
                None => self.groups.push(Alike {
                    text,
                    pid,
                    processes: 1,
                    are_equal: true,
                }),
            }
        }
    }

    pub fn list(&self) -> Vec<String> {
        self.list_by("Process")
    }

    /// `noun` says what the ids are of.
    pub fn list_by(&self, noun: &str) -> Vec<String> {
        let describe = |it: &Alike| match it.processes - 1 {
            _ if it.processes == self.processes && it.are_equal => it.text.clone(),
            0 => format!("{noun} {}: {}", it.pid, it.text),
            others => {
                let others = plural(others, "other");
                format!("{noun} {}, like {others}: {}", it.pid, it.text)
            }
        };
        self.groups.iter().map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_that_differ_only_in_figures_are_one() {
        let mut notices = ProcessNotices::default();
        for (pid, own) in [(1, "Lost 12 ms."), (2, "Lost 3.40 s."), (3, "Truncated.")] {
            notices.add(pid, ["No lines.", own].map(String::from));
        }
        let expected = [
            "No lines.",
            "Process 1, like 1 other: Lost 12 ms.",
            "Process 3: Truncated.",
        ];
        assert_eq!(notices.list(), expected);
    }
}
