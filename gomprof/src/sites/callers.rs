//! Decides which call a region, lock or MPI call is known by.
//!
//! Most are known by their own line. One that the program reaches through several calls is a site
//! for each. One in a wrapper, such as a `forall` template, is known by the call of that wrapper.

use super::script::Script;
use crate::report::{Location, SiteKind};
use crate::stacks::{Frame, Stacks};
use crate::symbols::{Owner, Symbols, plain_name};
use instr::event::Kind;
use rustc_hash::FxHashMap;
use std::path::Path;

/// Calls that part ways further out than this are the same use of a construct.
const LEVELS: usize = 2;
/// How compilers and demanglers write a parameter that is the caller's code.
const CLOSURES: [&str; 5] = [
    "{lambda(",
    "<lambda(",
    "(lambda at ",
    "::$_",
    "std::function<",
];
const SYSTEM_HEADERS: [&str; 2] = ["/usr/include/", "/usr/local/include/"];

/// One stack's way to a construct.
pub struct Call {
    construct: Location,
    /// The call that opens a region whose outlined function has no name.
    opening: Option<Location>,
    /// The call of the wrapper that the construct is in.
    wrapped_by: Option<Location>,
    caller: Option<Box<Location>>,
    script: Script,
}

impl Call {
    /// The place of the construct, or of a loop or barrier within it, as this call reached it.
    pub fn apply(&self, kind: SiteKind, at: Location) -> Location {
        let caller = self.caller.clone();
        let called = |at: &Location| Location {
            caller: self.caller.clone(),
            ..at.clone()
        };
        let is_in_wrapper =
            (&at.module, &at.file) == (&self.construct.module, &self.construct.file);
        let at = match (&self.wrapped_by, &self.opening) {
            (Some(call), _) if is_in_wrapper => Location {
                // An MPI call keeps its name.
                function: (if kind == SiteKind::Mpi { &at } else { call })
                    .function
                    .clone(),
                construct: at.construct,
                wrapper: Some(at.into()),
                ..called(call)
            },
            (_, Some(opening)) if kind == SiteKind::Region => called(opening),
            (Some(call), _) | (_, Some(call)) => Location {
                caller: Some(called(call).into()),
                ..at
            },
            (None, None) => Location { caller, ..at },
        };
        self.script.apply(kind, at)
    }
}

/// Whether the function only passes its caller's code on, or is one that the user cannot edit.
fn is_wrapper(at: &Location) -> bool {
    let (name, file) = (
        at.function.as_deref().unwrap_or(""),
        at.file.as_deref().unwrap_or(""),
    );
    let is_lambda = || {
        ["{lambda", "operator()"]
            .iter()
            .any(|it| plain_name(name).contains(it))
    };
    (CLOSURES.iter().any(|it| name.contains(it)) && !is_lambda())
        || SYSTEM_HEADERS.iter().any(|it| file.starts_with(it))
}

/// Inlining leaves some names without their scopes and parameters, and outlining with a suffix.
pub fn is_same_function(a: &Location, b: &Location) -> bool {
    let bare = |at: &Location| {
        let name = plain_name(at.function.as_ref()?);
        Some(name.rsplit("::").next()?.split('.').next()?.to_owned())
    };
    (&a.module, &a.file) == (&b.module, &b.file)
        && (bare(a) == bare(b) || a.line.is_some() && a.line == b.line)
}

struct Use {
    id: u64,
    opening: Option<Location>,
    /// Those that could name it, from the innermost.
    callers: Vec<Frame>,
    script: Script,
}

/// The stacks that lead to one construct.
#[derive(Default)]
struct Uses {
    uses: Vec<Use>,
    /// Whether a frame is worth naming as a caller.
    is_telling: FxHashMap<Frame, bool>,
}

/// By the id that records have. It is made for all at once, since each depends on the others.
/// It leaves `symbols` at some time of the trace.
pub fn find(stacks: &mut Stacks, symbols: &mut Symbols) -> FxHashMap<u64, Call> {
    let mut places = FxHashMap::default();
    let mut constructs: FxHashMap<(SiteKind, Location), Uses> = FxHashMap::default();
    for callers in stacks.tree.callers.clone() {
        symbols.modules.set_time(callers.ticks);
        let address = symbols.modules.pin(callers.address);
        let kind = match Kind::from_code(callers.kind.into()) {
            Some(Kind::Parallel) => SiteKind::Region,
            // After a tail call from a task's own code, no caller is left within the task.
            _ if stacks.owner(symbols, address) == Owner::Runtime => continue,
            Some(Kind::Mpi) => SiteKind::Mpi,
            _ => SiteKind::Lock,
        };
        let place = places.entry(address).or_insert_with(|| match kind {
            SiteKind::Region => symbols.outlined(address),
            _ => symbols.call(kind, address, 0),
        });
        let mut calls = stacks.calls_into_runtime(symbols, callers.node);
        let script = Script::take(&mut calls, stacks, symbols);
        let opening = calls
            .first()
            .filter(|_| kind == SiteKind::Region && place.function.is_none());
        let opening = opening.map(|&call| symbols.call(kind, call + 1, 0));
        let opening = opening.filter(|it| it.module == place.module && it.function.is_some());
        calls.drain(..opening.iter().len());
        let uses = constructs.entry((kind, place.clone())).or_default();
        let (id, callers) = (
            callers.id,
            uses.telling_frames(place, &calls, stacks, symbols),
        );
        uses.uses.push(Use {
            id,
            opening,
            callers,
            script,
        });
    }
    let calls = constructs
        .iter()
        .map(|((_, construct), uses)| uses.calls(construct, stacks));
    calls.flatten().collect()
}

impl Uses {
    fn telling_frames(
        &mut self,
        construct: &Location,
        calls: &[u64],
        stacks: &mut Stacks,
        symbols: &mut Symbols,
    ) -> Vec<Frame> {
        let mut frames = Vec::new();
        for &call in calls {
            let is_telling = |at: Location| {
                at.function.is_some() && !is_wrapper(&at) && !is_same_function(&at, construct)
            };
            let mut found = stacks.frames(symbols, call).to_vec();
            found.retain(|&frame| {
                *(self.is_telling.entry(frame))
                    .or_insert_with(|| is_telling(stacks.location(frame)))
            });
            frames.extend(found);
            // Code with no lines is followed to its end, in search of the user's.
            let has_left = |it: &Frame| stacks.function(it.0).module != construct.module;
            if frames.len() >= LEVELS && (construct.line.is_some() || frames.iter().any(has_left)) {
                break;
            }
        }
        frames
    }

    fn calls(&self, construct: &Location, stacks: &Stacks) -> Vec<(u64, Call)> {
        let at_level = |level: usize| self.uses.iter().filter_map(move |it| it.callers.get(level));
        let parts_ways = |&level: &usize| {
            at_level(level)
                .zip(at_level(level).skip(1))
                .any(|(a, b)| a != b)
        };
        let (parting, is_wrapper) = ((0..LEVELS).find(parts_ways), is_wrapper(construct));
        let call = |it: &Use| {
            let mut callers = it.callers.iter().map(|&frame| stacks.location(frame));
            // Each use of a wrapper is one site, however often its function is called.
            let wrapped_by = is_wrapper.then(|| callers.next()).flatten();
            let own = wrapped_by.as_ref().unwrap_or(construct);
            let users = callers.clone().find(|it| it.module != own.module);
            let users = users.filter(|it| own.line.is_none() && is_at_hand(it));
            let is_nameless = construct.function.is_none() && it.opening.is_none();
            let caller = users.or_else(|| match parting.filter(|_| !is_wrapper) {
                Some(level) => callers.clone().nth(level).or(callers.next_back()),
                None => callers.next().filter(|_| is_nameless),
            });
            let (construct, opening, caller) =
                (construct.clone(), it.opening.clone(), caller.map(Box::new));
            (
                it.id,
                Call {
                    construct,
                    opening,
                    wrapped_by,
                    caller,
                    script: it.script.clone(),
                },
            )
        };
        self.uses.iter().map(call).collect()
    }
}

/// An interpreter that calls a library may have lines too, but its user has no such file.
pub fn is_at_hand(at: &Location) -> bool {
    at.file
        .as_ref()
        .is_some_and(|file| Path::new(file).is_file())
}
