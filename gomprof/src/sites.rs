//! Gives each place in the program a small number and a name.

mod callers;
mod label;
mod narrowing;
mod script;

pub use label::{file_name, function_name, short_function_name};
pub use narrowing::ByConstruct;

use crate::report::{Location, Site, SiteId, SiteKind};
use crate::stacks::{Frame, FunctionId, Sample, Stack, Stacks};
use crate::symbols::{Scripts, Symbols, users_frame};
use callers::Call;
use instr::event::{BarrierKind, Kind};
use instr::{Origin, Trace};
use label::label;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::rc::Rc;

/// The attachment that holds a trace's names, as JSON.
pub const NAMES_TAG: &str = "gomprof.names.1";
const RECENT_KEYS: usize = 32;

/// A site as records give it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Key {
    kind: SiteKind,
    address: u64,
    /// For a call the outlined function around it, and for a user region or MPI call its name.
    context: u64,
    /// The id of the stack that it, or its region, was reached through.
    #[serde(default)]
    callers: u64,
}

/// Addresses that share a kind and a line, such as inlined copies of a call, are one site.
pub struct Sites {
    ids: FxHashMap<Key, SiteId>,
    /// A cache of `ids`, which nearly every record consults.
    recent: [(Key, SiteId); RECENT_KEYS],
    by_location: FxHashMap<(SiteKind, Location), SiteId>,
    sites: Vec<(SiteKind, Location)>,
    names: Vec<String>,
    stored: FxHashMap<Key, Location>,
    wide: FxHashMap<SiteId, narrowing::WideSite>,
    user_names: Vec<String>,
    symbols: Symbols,
    stacks: Stacks,
    /// By [`Key::callers`], once one is needed.
    calls: Option<FxHashMap<u64, Call>>,
    /// As [`Sites::set_time`] has set it.
    time: u64,
}

impl Sites {
    pub fn new(trace: &Trace) -> Self {
        let stored: Option<Vec<(Key, Location)>> = trace
            .attachment(NAMES_TAG)
            .and_then(|json| serde_json::from_slice(json).ok());
        let user_names = (1..).map_while(|id| trace.name(id).map(String::from));
        Self {
            ids: FxHashMap::default(),
            recent: [Default::default(); RECENT_KEYS],
            by_location: FxHashMap::default(),
            sites: vec![Default::default()],
            names: vec![label(SiteKind::Program, &Location::default())],
            stored: stored.into_iter().flatten().collect(),
            wide: FxHashMap::default(),
            user_names: user_names.collect(),
            symbols: Symbols::new(trace),
            stacks: Stacks::new(trace),
            calls: None,
            time: u64::MAX,
        }
    }

    /// Gives every site of another process's trace the id that it has there. Call this first.
    pub fn keep_ids_of(&mut self, other: Self) {
        (self.by_location, self.sites, self.names) = (other.by_location, other.sites, other.names);
        self.wide = other.wide;
        self.wide.values_mut().for_each(|it| it.end_process());
        self.symbols.keep_sources_of(other.symbols);
    }

    /// Where to look for the functions that the process was sent by value.
    pub fn set_scripts(&mut self, scripts: Rc<Scripts>) {
        self.symbols.scripts = scripts;
    }

    /// A site that its outlined function names: a task, a region, or serial code beside a region.
    #[inline(always)]
    pub fn outlined(&mut self, kind: SiteKind, address: u64) -> SiteId {
        self.call(kind, address, 0)
    }

    /// A call into the runtime, made while the outlined function at `outlined` ran.
    #[inline(always)]
    pub fn call(&mut self, kind: SiteKind, caller: u64, outlined: u64) -> SiteId {
        self.called(kind, caller, outlined, 0)
    }

    /// The same, as reached through the stack with the id `callers`.
    #[inline(always)]
    pub fn called(&mut self, kind: SiteKind, caller: u64, outlined: u64, callers: u64) -> SiteId {
        let key = Key {
            kind,
            address: caller,
            context: outlined,
            callers,
        };
        self.find(key, None)
    }

    /// The same for a barrier. Its `kind` helps to find its directive, the first time.
    #[inline(always)]
    pub fn barrier(
        &mut self,
        kind: Option<BarrierKind>,
        caller: u64,
        outlined: u64,
        callers: u64,
    ) -> SiteId {
        let key = Key {
            kind: SiteKind::Barrier,
            address: caller,
            context: outlined,
            callers,
        };
        self.find(key, kind)
    }

    #[inline(always)]
    fn find(&mut self, key: Key, barrier: Option<BarrierKind>) -> SiteId {
        let hash = key.address ^ key.address >> 4 ^ key.context >> 3 ^ key.callers;
        let slot = hash as usize % RECENT_KEYS;
        match self.recent[slot] {
            (recent, id) if recent == key => id,
            _ => self.look_up(key, barrier, slot),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, key: Key, barrier: Option<BarrierKind>, slot: usize) -> SiteId {
        let pinned = Key {
            address: self.symbols.modules.pin(key.address),
            context: self.symbols.modules.pin(key.context),
            ..key
        };
        let id = self
            .ids
            .get(&pinned)
            .copied()
            .unwrap_or_else(|| self.add(pinned, barrier));
        self.recent[slot] = (key, id);
        id
    }

    /// The times at which an address may change its meaning.
    pub fn replacement_times(&self) -> impl Iterator<Item = u64> {
        self.symbols.modules.replacement_times()
    }

    /// Addresses are from now on those of the libraries that were loaded at that time.
    pub fn set_time(&mut self, now: u64) {
        self.symbols.modules.set_time(now);
        (self.time, self.recent) = (now, [Default::default(); RECENT_KEYS]);
    }

    pub fn time(&self) -> u64 {
        self.time
    }

    pub fn stack(&mut self, sample: Sample) -> Stack {
        self.symbols.modules.set_time(sample.time);
        let stack = self.stacks.stack(&mut self.symbols, sample);
        self.symbols.modules.set_time(self.time);
        stack
    }

    /// It has no line.
    pub fn function(&self, id: FunctionId) -> &Location {
        self.stacks.function(id)
    }

    /// The user's line of Python that a sample of serial code was in, unless that is the site's own.
    pub fn line_within(&self, site: SiteId, stack: &Stack) -> Option<Frame> {
        let (kind, at) = &self.sites[site as usize];
        kind.is_serial().then_some(())?;
        let frame = self.users_among(&stack.frames)?;
        ((&self.function(frame.0).file, frame.1) != (&at.file, at.line)).then_some(frame)
    }

    /// The user's innermost line of Python in the stack at `node`.
    pub fn users_line(&mut self, node: u32) -> Option<Frame> {
        let calls = self.stacks.calls_into_runtime(&self.symbols, node);
        let frame = |&call| self.stacks.frames(&mut self.symbols, call).first().copied();
        let frames: Vec<_> = calls.iter().rev().filter_map(frame).collect();
        self.users_among(&frames)
    }

    fn users_among(&self, frames: &[Frame]) -> Option<Frame> {
        Some(frames[users_frame(frames.iter().map(|it| self.function(it.0)))?])
    }

    pub fn user(&mut self, name: u64, caller: u64) -> SiteId {
        self.call(SiteKind::User, caller, name)
    }

    pub fn of(&mut self, origin: Origin) -> SiteId {
        let kind = match origin.kind {
            Kind::Parallel => {
                return self.called(SiteKind::Region, origin.address, 0, origin.callers);
            }
            Kind::TaskExecution => return self.outlined(SiteKind::Task, origin.address),
            Kind::Barrier => SiteKind::Barrier,
            Kind::Taskwait => SiteKind::Taskwait,
            Kind::Loop => SiteKind::Loop,
            Kind::LockWait => SiteKind::Lock,
            Kind::Mpi => SiteKind::Mpi,
            Kind::Kernel => SiteKind::Target,
            Kind::Target => SiteKind::TargetData,
            Kind::UserBegin => SiteKind::User,
            _ => return 0,
        };
        self.called(kind, origin.address, origin.context, origin.callers)
    }

    /// The site of another `kind` at the same place as `site`.
    pub fn beside(&mut self, site: SiteId, kind: SiteKind) -> SiteId {
        match site {
            0 => 0,
            _ => self.at(kind, self.sites[site as usize].1.clone()),
        }
    }

    #[cold]
    fn add(&mut self, key: Key, barrier: Option<BarrierKind>) -> SiteId {
        let location = self.stored.get(&key).cloned();
        let location = location.unwrap_or_else(|| self.locate_with_caller(key, barrier));
        let id = self.at(key.kind, location);
        self.ids.insert(key, id);
        id
    }

    fn at(&mut self, kind: SiteKind, location: Location) -> SiteId {
        let entry = self.by_location.entry((kind, location));
        *entry.or_insert_with_key(|site| {
            self.names.push(label(kind, &site.1));
            self.sites.push(site.clone());
            self.sites.len() as SiteId - 1
        })
    }

    fn locate_with_caller(&mut self, key: Key, barrier: Option<BarrierKind>) -> Location {
        let location = self.locate(key, barrier);
        if key.callers != 0 && self.calls.is_none() {
            self.calls = Some(callers::find(&mut self.stacks, &mut self.symbols));
            self.symbols.modules.set_time(self.time);
        }
        match self
            .calls
            .as_ref()
            .and_then(|calls| calls.get(&key.callers))
        {
            Some(call) => call.apply(key.kind, location),
            None => location,
        }
    }

    fn locate(&mut self, key: Key, barrier: Option<BarrierKind>) -> Location {
        if let Some(exact) = self.symbols.positioned(key.kind, key.address, key.context) {
            return exact;
        }
        match key.kind {
            SiteKind::Region => self.symbols.region(key.address),
            SiteKind::Task | SiteKind::Target => self.symbols.outlined(key.address),
            SiteKind::User | SiteKind::Mpi => {
                let name = self.user_names.get(key.context.wrapping_sub(1) as usize);
                Location {
                    function: Some(name.map_or(format!("event {}", key.context), String::clone)),
                    ..self.symbols.call(key.kind, key.address, 0)
                }
            }
            kind => (self.symbols).call_to(kind, barrier, key.address, key.context),
        }
    }

    /// Every site met so far, by id, with its name and no figures.
    pub fn list(&self) -> Vec<Site> {
        let describe = |((kind, location), id): (&(SiteKind, Location), SiteId)| Site {
            id,
            kind: *kind,
            name: self.name(id).into(),
            location: location.clone(),
            ..Site::default()
        };
        self.sites.iter().zip(0..).map(describe).collect()
    }

    pub fn name(&self, id: SiteId) -> &str {
        &self.names[id as usize]
    }

    /// What kept sites from getting their lines.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = self.symbols.notices();
        let own = self.ids.values().map(|&id| &self.sites[id as usize]);
        let lacking = own.filter(|(_, at)| at.line.is_none());
        let mut modules: Vec<_> = lacking.filter_map(|(_, at)| at.module.as_deref()).collect();
        // A Python user has no use for a library's lines, and does not build it.
        let scripted = self.sites.iter().filter(|it| it.1.is_python());
        let libraries =
            FxHashSet::from_iter(scripted.flat_map(|it| it.1.compiled().module.as_deref()));
        modules.retain(|module| !self.symbols.is_unusable(module) && !libraries.contains(module));
        modules.sort_unstable();
        modules.dedup();
        if !modules.is_empty() {
            let names: Vec<_> = modules.into_iter().map(file_name).collect();
            notices.push(format!(
                "No debug information for {}: build with -g to see files and lines.",
                names.join(", ")
            ));
        }
        notices
    }

    /// Stores the functions met so far in the trace. With its [`SiteKeys`] stored too, that needs no
    /// binary to be read.
    pub fn store_functions(&self, trace: &Path) -> std::io::Result<()> {
        self.stacks.store(trace)
    }

    pub fn keys(&self) -> SiteKeys {
        SiteKeys(self.ids.iter().map(|(&key, &id)| (key, id)).collect())
    }
}

/// The sites that one trace's records name.
pub struct SiteKeys(Vec<(Key, SiteId)>);

impl SiteKeys {
    /// `sites` are those of the whole run, since a later process may have narrowed one.
    pub fn store(&self, sites: &[Site], trace: &Path) -> std::io::Result<()> {
        let name = |&(key, id): &(Key, SiteId)| Some((key, &sites.get(id as usize)?.location));
        let names = Vec::from_iter(self.0.iter().filter_map(name));
        instr::append_attachment(trace, NAMES_TAG, &serde_json::to_vec(&names)?)
    }
}
