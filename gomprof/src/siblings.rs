//! The run's other processes, which one trace cannot tell from other programs.

use crate::report::{is_time, ratio, seconds};
use instr::{Process, Resources, Trace};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The attachment that holds [`Siblings`], as JSON.
const TAG: &str = "gomprof.siblings.1";

/// Those that ran at the same time as a process, and could use its CPUs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Siblings {
    /// The most at once.
    pub processes: u32,
    pub cpu_seconds: f64,
    /// All of the run's other processes, whenever they ran.
    #[serde(default)]
    pub in_run: usize,
}

pub struct Life<'a>(pub &'a Process, pub Resources);

impl Life<'_> {
    fn start(&self) -> u64 {
        self.0.start_unix_nanoseconds
    }

    fn end(&self) -> u64 {
        self.start().saturating_add(self.1.elapsed_nanoseconds)
    }

    fn shares_cpus(&self, other: &Self) -> bool {
        let mut masks = self.0.cpu_mask.iter().zip(&other.0.cpu_mask);
        self.0.host == other.0.host && masks.any(|(a, b)| a & b != 0)
    }

    fn cpu_seconds_beside(&self, other: &Self) -> f64 {
        let both = (self.end().min(other.end())).saturating_sub(self.start().max(other.start()));
        let share = ratio(both as f64, self.1.elapsed_nanoseconds as f64);
        seconds(self.1.cpu_nanoseconds) * share.unwrap_or(0.0)
    }
}

impl Siblings {
    /// Those of each of `lives`, which are in the order in which they started.
    pub fn of_each(lives: &[Life]) -> Vec<Self> {
        let none = Self {
            in_run: lives.len().saturating_sub(1),
            ..Self::default()
        };
        let (mut all, mut alive) = (vec![none; lives.len()], Vec::<usize>::new());
        for (new, life) in lives.iter().enumerate() {
            alive.retain(|&old| lives[old].end() > life.start());
            let rivals = alive.iter().filter(|&&old| lives[old].shares_cpus(life));
            let processes = rivals.clone().count() as u32;
            for &old in rivals {
                for (one, other) in [(old, new), (new, old)] {
                    all[one].processes = all[one].processes.max(processes);
                    all[one].cpu_seconds += lives[other].cpu_seconds_beside(&lives[one]);
                }
            }
            alive.push(new);
        }
        all
    }

    /// For a trace that is read apart from its run.
    pub fn store(&self, trace: &Path) -> std::io::Result<()> {
        match self.in_run {
            0 => Ok(()),
            _ => instr::append_attachment(trace, TAG, &serde_json::to_vec(self)?),
        }
    }

    pub fn load(trace: &Trace) -> Self {
        let stored = trace
            .attachment(TAG)
            .and_then(|json| serde_json::from_slice(json).ok());
        stored
            .filter(|it: &Self| is_time(it.cpu_seconds.ceil()))
            .unwrap_or_default()
    }
}
