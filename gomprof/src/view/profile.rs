//! A page's samples: the functions, the tree of their calls, and when each path was seen.

use super::columns::Column;
use super::source::Wanted;
use crate::analysis::{SampleLog, TimedSample};
use crate::report::{Location, ProcessNotices};
use crate::sites::{Sites, function_name};
use crate::stacks::Frame;
use crate::symbols::short_name;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// This bounds a page's size, and the time that a selection takes to add up.
pub const MOST_SAMPLES: usize = 400_000;
/// The source is kept around this many lines: those with most time.
const MOST_SOURCE_LINES: usize = 3000;
const LINES_AROUND: u32 = 3;
const NAME_WIDTH: usize = 48;

#[derive(Clone, Copy, Default)]
struct Node {
    parent: usize,
    function: usize,
    /// 0 if it is unknown.
    line: u32,
    cpu: f64,
    idle: f64,
}

/// The samples of one trace, or of all those of a job. Times are nanoseconds.
pub struct Profile {
    /// What the ranks of a job say of their samples. A run's report has those itself.
    pub notices: ProcessNotices,
    functions: Vec<Location>,
    function_ids: FxHashMap<Location, usize>,
    nodes: Vec<Node>,
    node_ids: FxHashMap<(usize, usize, u32), usize>,
    /// Their `idle` includes that of serial code.
    lanes: Vec<Vec<TimedSample>>,
    stride: u64,
    untimed: f64,
}

impl Profile {
    pub fn new(lanes: usize) -> Self {
        Self {
            notices: ProcessNotices::default(),
            functions: Vec::new(),
            function_ids: FxHashMap::default(),
            nodes: vec![Node::default()],
            node_ids: FxHashMap::default(),
            lanes: vec![Vec::new(); lanes],
            stride: 1,
            untimed: 0.0,
        }
    }

    fn function(&mut self, at: &Location) -> usize {
        let entry = self.function_ids.entry(at.clone());
        *entry.or_insert_with(|| {
            self.functions.push(at.clone());
            self.functions.len() - 1
        })
    }

    /// Adds a trace, whose lanes are shown in `rows`.
    pub fn add(&mut self, log: SampleLog, sites: &Sites, rows: &[usize]) {
        let (mut nodes, mut functions) = (vec![0], FxHashMap::default());
        for node in &log.nodes[1..] {
            let (parent, Frame(id, line)) = (nodes[node.parent as usize], node.frame);
            let function = functions.entry(id);
            let function = *function.or_insert_with(|| self.function(sites.function(id)));
            let line = line.unwrap_or(0);
            let entry = self.node_ids.entry((parent, function, line));
            nodes.push(*entry.or_insert_with(|| {
                self.nodes.push(Node {
                    parent,
                    function,
                    line,
                    ..Node::default()
                });
                self.nodes.len() - 1
            }));
        }
        for (node, &ours) in log.nodes.iter().zip(&nodes) {
            self.nodes[ours].cpu += node.sum.nanoseconds;
            self.nodes[ours].idle += node.sum.all_idle(log.threads);
        }
        for (mut lane, &row) in log.lanes.into_iter().zip(rows) {
            for sample in &mut lane.samples {
                sample.node = nodes[sample.node as usize] as u32;
                sample.sum.idle = sample.sum.all_idle(log.threads);
            }
            self.lanes[row].extend(lane.samples);
        }
        self.stride = self.stride.max(log.stride);
        self.untimed += log.untimed;
    }

    pub fn wanted_source(&self) -> impl Iterator<Item = Wanted<'_>> {
        let mut totals = Vec::from_iter(self.nodes.iter().map(|node| node.cpu));
        let mut by_line = FxHashMap::<_, f64>::default();
        for (at, node) in self.nodes.iter().enumerate().skip(1).rev() {
            totals[node.parent] += totals[at];
            if let Some(file) = &self.functions[node.function].file {
                *by_line.entry((file.as_str(), node.line)).or_default() += totals[at];
            }
        }
        let mut lines = Vec::from_iter(by_line);
        lines.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let lines = lines.into_iter().map(|it| it.0).filter(|it| it.1 > 0);
        lines.take(MOST_SOURCE_LINES).map(|(file, line)| {
            let around = line.saturating_sub(LINES_AROUND)..=line.saturating_add(LINES_AROUND);
            (file, around)
        })
    }

    pub fn pack(&mut self) -> PackedProfile {
        // A row may have had several threads.
        (self.lanes.iter_mut()).for_each(|row| row.sort_by_key(|sample| sample.time));
        let describe = |at: &Location| {
            let name = function_name(at);
            Function {
                short_name: short_name(&name, NAME_WIDTH),
                name,
                file: at.file.clone(),
                module: at.module.clone(),
            }
        };
        let of_nodes = |value: fn(&Node) -> u64| self.nodes.iter().map(value).collect();
        let of_samples =
            |value: fn(&TimedSample) -> u64| self.lanes.iter().flatten().map(value).collect();
        let steps = self.lanes.iter().flat_map(|lane| {
            lane.iter().scan(0, |last, sample| {
                let time = (sample.time / 1000).max(*last);
                Some(time - std::mem::replace(last, time))
            })
        });
        let ups = self
            .nodes
            .iter()
            .zip(0..)
            .map(|(it, at)| at - it.parent as u64);
        PackedProfile {
            functions: self.functions.iter().map(describe).collect(),
            stride: self.stride,
            untimed: self.untimed,
            nodes: PackedNodes {
                up: ups.collect(),
                function: of_nodes(|node| node.function as u64),
                line: of_nodes(|node| node.line.into()),
                cpu: of_nodes(|node| node.cpu.round() as u64),
                idle: of_nodes(|node| node.idle.round() as u64),
            },
            samples: PackedSamples {
                per_lane: self.lanes.iter().map(|lane| lane.len() as u64).collect(),
                time_step: steps.collect(),
                node: of_samples(|sample| sample.node.into()),
                cpu: of_samples(|sample| (sample.sum.nanoseconds / 1e3).round() as u64),
                idle: of_samples(|sample| (sample.sum.idle / 1e3).round() as u64),
            },
        }
    }
}

/// What `viewer/src/profile.js` reads.
#[derive(Serialize)]
pub struct PackedProfile {
    functions: Vec<Function>,
    stride: u64,
    untimed: f64,
    nodes: PackedNodes,
    samples: PackedSamples,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Function {
    name: String,
    short_name: String,
    file: Option<String>,
    module: Option<String>,
}

/// Times are nanoseconds, of the whole run.
#[derive(Serialize)]
struct PackedNodes {
    /// How far before it its parent is.
    up: Column,
    function: Column,
    line: Column,
    cpu: Column,
    idle: Column,
}

/// By lane, and then by time. Times are microseconds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PackedSamples {
    per_lane: Column,
    /// Since the one before it in its lane, or else the start of the trace.
    time_step: Column,
    node: Column,
    cpu: Column,
    idle: Column,
}
