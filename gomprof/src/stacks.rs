//! Turns a trace's call stacks into the program's functions and lines.
//!
//! A worker's stack continues that which opened its region. The runtime's frames and those that
//! start a thread are left out, so a stack reads as if the program had made plain calls.

use crate::report::Location;
use crate::symbols::{Owner, Symbols};
use instr::Trace;
use instr::stacks::{self, OPENER, Scripted};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The attachment that holds a trace's [`Names`], as JSON.
pub const FUNCTIONS_TAG: &str = "gomprof.functions.1";
/// For a stack's end that is in the runtime.
pub const RUNTIME_NAME: &str = "[OpenMP runtime]";
/// No recorder writes more, so these only bound the time that a corrupt trace takes.
const MOST_FRAMES: usize = 512;
const MOST_NESTED_REGIONS: usize = 8;

pub type FunctionId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame(pub FunctionId, pub Option<u32>);

/// A sample as a trace gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    pub node: u32,
    pub address: u64,
    /// Any time at which the same libraries were loaded.
    pub time: u64,
    /// By the thread's events. It tells whether the system's code, if the runtime seems to have
    /// called it, was reached by a tail call from the program's.
    pub is_work: bool,
}

/// Where a sample was.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// The outermost first.
    pub frames: Vec<Frame>,
    /// How many of them lead to the innermost that is not the system's.
    pub own: usize,
    /// The thread was in the runtime, which `frames` called.
    pub is_in_runtime: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Names {
    /// They have no line.
    functions: Vec<Location>,
    /// By address, the innermost first.
    frames: FxHashMap<u64, Vec<Frame>>,
}

pub struct Stacks {
    /// Its times are nanoseconds.
    pub tree: stacks::Stacks,
    /// By the id that records have.
    openers: FxHashMap<u64, u32>,
    names: Names,
    ids: FxHashMap<Location, FunctionId>,
    owners: FxHashMap<u64, Owner>,
    /// The exported function that opens a region, by its outlined function if that has no name.
    outlined: Option<FxHashMap<Location, Location>>,
}

impl Stacks {
    pub fn new(trace: &Trace) -> Self {
        let stored = trace.attachment(FUNCTIONS_TAG);
        let stored = stored.and_then(|json| serde_json::from_slice::<Names>(json).ok());
        let is_whole = |it: &Names| {
            let mut frames = it.frames.values().flatten();
            frames.all(|frame| (frame.0 as usize) < it.functions.len())
        };
        let (names, mut tree) = (
            stored.filter(is_whole).unwrap_or_default(),
            trace.stacks().clone(),
        );
        (tree.callers.iter_mut()).for_each(|it| it.ticks = trace.nanoseconds_at(it.ticks));
        Self {
            openers: tree.callers.iter().map(|it| (it.id, it.node)).collect(),
            ids: names.functions.iter().cloned().zip(0..).collect(),
            owners: FxHashMap::default(),
            outlined: None,
            names,
            tree,
        }
    }

    /// Stores the names met so far in the trace, which then needs no binary to be read.
    pub fn store(&self, trace: &Path) -> std::io::Result<()> {
        match self.names.functions.is_empty() {
            true => Ok(()),
            false => {
                instr::append_attachment(trace, FUNCTIONS_TAG, &serde_json::to_vec(&self.names)?)
            }
        }
    }

    pub fn function(&self, id: FunctionId) -> &Location {
        &self.names.functions[id as usize]
    }

    pub fn location(&self, Frame(function, line): Frame) -> Location {
        Location {
            line,
            ..self.function(function).clone()
        }
    }

    pub fn owner(&mut self, symbols: &Symbols, address: u64) -> Owner {
        *(self.owners.entry(address)).or_insert_with(|| symbols.owner(address))
    }

    /// One thread's part of a stack, as addresses within calls from the innermost, and the node of
    /// the stack that it continues.
    fn calls(&self, symbols: &Symbols, node: u32) -> (Vec<u64>, Option<u32>) {
        let nodes = std::iter::successors(self.tree.node(node), |it| self.tree.node(it.parent));
        let mut calls = Vec::new();
        for node in nodes.take(MOST_FRAMES) {
            if node.address & OPENER != 0 {
                return (calls, self.openers.get(&(node.address & !OPENER)).copied());
            }
            calls.push(symbols.modules.pin(node.address.saturating_sub(1)));
        }
        (calls, None)
    }

    /// Drops the outermost calls, by which the system starts a thread or `main`.
    fn drop_start(&mut self, symbols: &Symbols, calls: &mut Vec<u64>) {
        if calls.last().is_some_and(|&it| Scripted::at(it).is_some()) {
            return;
        }
        let owners: Vec<_> = calls
            .iter()
            .rev()
            .map(|&it| self.owner(symbols, it))
            .collect();
        let entry = usize::from(owners.starts_with(&[Owner::Program, Owner::System]));
        let system = owners[entry..]
            .iter()
            .take_while(|&&it| it == Owner::System);
        calls.truncate(calls.len().saturating_sub(entry + system.count()).max(1));
    }

    /// The calls that led into the runtime at `node`, from the innermost, as far out as the start
    /// of the task or thread.
    pub fn calls_into_runtime(&mut self, symbols: &Symbols, node: u32) -> Vec<u64> {
        let (mut calls, _) = self.calls(symbols, node);
        self.drop_start(symbols, &mut calls);
        let owners: Vec<_> = calls.iter().map(|&it| self.owner(symbols, it)).collect();
        let outside = calls
            .into_iter()
            .zip(owners)
            .skip_while(|it| it.1 == Owner::Runtime);
        let in_task = outside.take_while(|it| it.1 != Owner::Runtime);
        in_task
            .filter(|it| it.1 == Owner::Program)
            .map(|it| it.0)
            .collect()
    }

    pub fn stack(&mut self, symbols: &mut Symbols, sample: Sample) -> Stack {
        let (mut all, mut next) = (vec![symbols.modules.pin(sample.address)], Some(sample.node));
        for _ in 0..MOST_NESTED_REGIONS {
            let Some(node) = next else { break };
            let mut calls;
            (calls, next) = self.calls(symbols, node);
            self.drop_start(symbols, &mut calls);
            all.extend(calls);
        }
        let mut owners: Vec<_> = all.iter().map(|&it| self.owner(symbols, it)).collect();
        let system = owners.iter().take_while(|&&it| it == Owner::System).count();
        let mut stack = Stack::default();
        if owners.get(system) == Some(&Owner::Runtime) && (system == 0 || !sample.is_work) {
            stack.is_in_runtime = true;
            owners[..system].fill(Owner::Runtime);
        }
        let mut follows_runtime = false;
        for (address, owner) in all.into_iter().zip(owners).rev() {
            if owner != Owner::Runtime {
                let frames = self.frames(symbols, address);
                // A region's outlined function goes on with the function that it was cut from.
                let outermost = frames.last().map(|it| it.0);
                (stack.frames).pop_if(|last| follows_runtime && Some(last.0) == outermost);
                stack.frames.extend(frames.iter().rev());
                stack.own = if owner == Owner::Program {
                    stack.frames.len()
                } else {
                    stack.own
                };
            }
            follows_runtime = owner == Owner::Runtime;
        }
        stack
    }

    /// The innermost first.
    pub fn frames(&mut self, symbols: &mut Symbols, address: u64) -> &[Frame] {
        if !self.names.frames.contains_key(&address) {
            let frames = symbols.frames(address).into_iter().map(|mut at| {
                let line = at.line.take();
                let opener = at.offset.and_then(|_| self.opener_of(symbols, &at));
                let function = self
                    .ids
                    .entry(opener.unwrap_or(at))
                    .or_insert_with_key(|it| {
                        self.names.functions.push(it.clone());
                        self.names.functions.len() as FunctionId - 1
                    });
                Frame(*function, line)
            });
            let frames = frames.collect();
            self.names.frames.insert(address, frames);
        }
        &self.names.frames[&address]
    }

    /// A stripped library has no name for an outlined function, but may have one for the function
    /// that it was cut from.
    fn opener_of(&mut self, symbols: &mut Symbols, function: &Location) -> Option<Location> {
        if self.outlined.is_none() {
            let mut outlined = FxHashMap::default();
            for at in 0..self.tree.callers.len() {
                let callers = self.tree.callers[at];
                if callers.kind == instr::event::Kind::Parallel as u8
                    && let Some(own) = symbols.frames(symbols.modules.pin(callers.address)).pop()
                    && own.offset.is_some()
                    && let Some(&call) = self.calls_into_runtime(symbols, callers.node).first()
                    && let Some(opener) = symbols.frames(call).pop()
                    && opener.module == own.module
                    && opener.function.is_some()
                {
                    outlined.entry(own).or_insert(opener);
                }
            }
            self.outlined = Some(outlined);
        }
        self.outlined.as_ref()?.get(function).cloned()
    }
}
