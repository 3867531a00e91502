//! The drainer's side: it makes one tree of all threads' stacks, for the trace.

use super::early;
use super::messages::{self, StackRing};
use super::thread::mix;
use super::tree::Tree;
use crate::format::stacks::{Blocked, Callers, OPENER, ROOT, SampleSum, Stacks};
use host_process::lock;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const MOST_NODES: usize = 400_000;
/// Past the limit all is written anew at each flush, so there must be less of it.
const MOST_LATE_NODES: usize = 14_000;
/// A program may compile new code without end.
const MOST_LINES: usize = 100_000;
const RECENT_STACKS: usize = 512;

/// A sample that has yet to become a record.
#[derive(Clone, Copy)]
pub struct Sample {
    pub ticks: u64,
    /// Those of [`Kind::Sample`](crate::event::Kind::Sample).
    pub fields: [u64; 3],
}

/// One thread's ring, and what has been read from it.
pub struct Source {
    ring: Arc<StackRing>,
    /// Of the message that has yet to end.
    frames: Vec<u64>,
    text: Vec<u8>,
    /// The hashes and nodes of recent stacks. Most samples thus need no shared tree.
    recent: Vec<(u64, u32)>,
}

impl Source {
    pub fn new(ring: Arc<StackRing>) -> Self {
        Self {
            ring,
            frames: Vec::new(),
            text: Vec::new(),
            recent: vec![(0, ROOT); RECENT_STACKS],
        }
    }

    /// Empties the ring. Its samples go to `samples`.
    pub fn read(&mut self, collector: &Mutex<Collector>, samples: &mut VecDeque<Sample>) {
        let mut cursor = self.ring.cursor();
        while let Some(entry) = cursor.peek() {
            let (fields @ [opener, address, third, kind, ..], ticks) =
                (entry.fields(), entry.ticks);
            cursor.pass(&entry);
            if entry.tag == messages::FRAMES {
                (self.frames).extend(fields.into_iter().filter(|&it| it != 0));
                continue;
            } else if entry.tag == messages::TEXT {
                (self.text).extend(fields.into_iter().flat_map(u64::to_ne_bytes));
                continue;
            } else if entry.tag == messages::LINE {
                lock(collector).add_line(fields[0], &self.text[..fields[1] as usize]);
                self.text.clear();
                continue;
            }
            self.frames.extend((opener != 0).then_some(OPENER | opener));
            let hash = self.frames.iter().copied().fold(0, mix);
            let stack = self.frames.drain(..).rev();
            if entry.tag == messages::SAMPLE {
                let recent = &mut self.recent[hash as usize % RECENT_STACKS];
                if recent.0 != hash {
                    *recent = (hash, lock(collector).tree.number(stack));
                }
                let fields = [recent.1.into(), address, third];
                samples.push_back(Sample { ticks, fields });
            } else {
                let callers = Callers {
                    id: third,
                    node: ROOT,
                    kind: kind as u8,
                    ticks,
                    address,
                };
                lock(collector).add_callers(callers, stack);
            }
        }
        cursor.finish();
    }
}

pub struct Collector {
    start_ticks: u64,
    tree: Tree,
    written_nodes: usize,
    ids: FxHashSet<u64>,
    most_ids: usize,
    /// Those that are not in the file, or past the limit not in its final part.
    callers: Vec<Callers>,
    /// The addresses of lines of Python, and the positions of those that are not in the file.
    lines: FxHashSet<u64>,
    new_lines: Vec<(u64, String)>,
    blocked: Vec<Blocked>,
}

impl Collector {
    pub fn new(start_ticks: u64) -> Self {
        Self {
            start_ticks,
            tree: Tree::new(0, MOST_NODES),
            written_nodes: 0,
            ids: FxHashSet::default(),
            most_ids: MOST_NODES / 4,
            callers: Vec::new(),
            lines: FxHashSet::default(),
            new_lines: Vec::new(),
            blocked: Vec::new(),
        }
    }

    /// The node of a stack, given from its outermost frame.
    pub(super) fn number(&mut self, stack: impl Iterator<Item = u64>) -> u32 {
        self.tree.number(stack)
    }

    pub(super) fn add_blocked(&mut self, node: u32, ticks: u64, nanoseconds: u64) {
        self.blocked.extend((node != ROOT).then_some(Blocked {
            node,
            ticks: ticks.saturating_sub(self.start_ticks),
            nanoseconds,
        }));
    }

    pub(super) fn add_line(&mut self, address: u64, position: &[u8]) {
        if self.lines.len() < MOST_LINES && self.lines.insert(address) {
            (self.new_lines).push((address, String::from_utf8_lossy(position).into()));
        }
    }

    /// The positions of the lines of Python that are new since the last call.
    pub fn take_lines(&mut self) -> Vec<(u64, String)> {
        early::take_lines(|address, position| self.add_line(address, position));
        std::mem::take(&mut self.new_lines)
    }

    fn add_callers(&mut self, callers: Callers, stack: impl Iterator<Item = u64>) {
        if self.ids.len() < self.most_ids && self.ids.insert(callers.id) {
            // A stack that the full tree has cut short would name the wrong caller.
            let node = Some(self.tree.number(stack)).filter(|_| !self.tree.is_full());
            self.callers.extend(node.map(|node| Callers {
                node,
                ticks: callers.ticks.saturating_sub(self.start_ticks),
                ..callers
            }));
        }
    }

    /// What is new since the last call.
    pub fn take_new(&mut self) -> Stacks {
        let mut early = Vec::new();
        early::take_sums(|stack, sum| {
            early.push(SampleSum {
                node: self.tree.number(stack),
                ..sum
            })
        });
        let written = std::mem::replace(&mut self.written_nodes, self.tree.nodes.len());
        Stacks {
            earlier_nodes: written as u32,
            nodes: self.tree.nodes[written..].into(),
            callers: std::mem::take(&mut self.callers),
            early,
            late: Vec::new(),
            blocked: std::mem::take(&mut self.blocked),
        }
    }

    /// From now on new stacks go to a tree of their own. Call [`Self::take_new`] first.
    pub fn pass_limit(&mut self) {
        self.tree = Tree::new(self.tree.nodes.len() as u32, MOST_LATE_NODES);
        self.most_ids = self.ids.len() + MOST_LATE_NODES / 4;
    }

    /// All since the limit.
    pub fn since_limit(&mut self) -> Stacks {
        self.blocked.clear();
        early::take_sums(|stack, sum| {
            let node = self.tree.number(stack);
            self.tree.add(SampleSum { node, ..sum });
        });
        Stacks {
            earlier_nodes: self.tree.earlier_nodes,
            nodes: self.tree.nodes.clone(),
            callers: self.callers.clone(),
            early: Vec::new(),
            late: self.tree.sums().collect(),
            blocked: Vec::new(),
        }
    }
}
