//! Turns addresses in the recorded process into places in its source.

mod binary;
mod calls;
mod code;
mod cython;
mod debuginfod;
mod directive;
mod dwarf;
mod files;
mod frames;
mod lambdas;
mod modules;
mod names;
mod pickled;
mod positions;
mod python;
mod short;
mod split;
mod worksharing;

pub use frames::Owner;
pub use names::COPY_FUNCTION;
pub use pickled::Scripts;
pub use python::{CELLS_TAG, TOP_LEVEL, is_users_python, users_frame};
pub use short::{plain_name, short_name};

use crate::report::{Location, SiteKind};
use binary::Binary;
use directive::Directives;
use dwarf::{Debug, Line};
use instr::Trace;
use instr::event::BarrierKind;
use modules::Modules;
use positions::Positions;
use python::Python;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// How many tail calls in a row are followed.
const TAIL_CALL_DEPTH: u32 = 4;

pub struct Symbols {
    pub modules: Modules,
    positions: Positions,
    python: Python,
    pub scripts: Rc<Scripts>,
    /// By index in `modules`. The error says why the file cannot be used.
    binaries: BTreeMap<usize, Result<&'static Binary, String>>,
    /// Those of the source files that have been read.
    sources: RefCell<BTreeMap<String, Option<Rc<Directives>>>>,
}

/// An address within a module's file.
#[derive(Clone, Copy)]
struct Place {
    module: usize,
    address: u64,
}

impl Symbols {
    pub fn new(trace: &Trace) -> Self {
        Self {
            modules: Modules::of(trace),
            positions: Positions::of(trace),
            python: Python::of(trace),
            scripts: Rc::default(),
            binaries: BTreeMap::new(),
            sources: RefCell::default(),
        }
    }

    /// Saves reading again the source files that were read for another process.
    pub fn keep_sources_of(&mut self, other: Self) {
        self.sources = other.sources;
    }

    /// The directive that the outlined function at `address` was made from.
    pub fn outlined(&mut self, address: u64) -> Location {
        match self.place(address) {
            Some(place) => self.describe(place, |debug| debug.first_line(place.address)),
            None => Location {
                offset: Some(address),
                ..Location::default()
            },
        }
    }

    /// As [`Symbols::outlined`], with the construct that the region ends in.
    pub fn region(&mut self, address: u64) -> Location {
        let location = self.outlined(address);
        Location {
            construct: self.place(address).and_then(|at| self.last_construct(at)),
            ..location
        }
    }

    /// The call of `kind` that returns to `caller`, made while `outlined` ran.
    ///
    /// After a tail call, `caller` is in the caller's caller, which may be the runtime.
    pub fn call(&mut self, kind: SiteKind, caller: u64, outlined: u64) -> Location {
        self.call_to(kind, None, caller, outlined)
    }

    /// The same, where the compiler may have told the kind of a `barrier`.
    pub fn call_to(
        &mut self,
        kind: SiteKind,
        barrier: Option<BarrierKind>,
        caller: u64,
        outlined: u64,
    ) -> Location {
        if let Some(line) = self.scripted(caller) {
            return line;
        }
        let direct = self.place(caller).filter(|at| !self.is_runtime(at.module));
        let function = match direct {
            Some(at) => self.function_called_before(at),
            None => self.place(outlined),
        };
        let jump = function.and_then(|it| self.tail_call(it, kind, TAIL_CALL_DEPTH));
        let Some(after_call) = jump.or(direct) else {
            let is_in_runtime = caller == 0 || self.place(caller).is_some();
            return self.outlined(if is_in_runtime && outlined != 0 {
                outlined
            } else {
                caller
            });
        };
        let within_call = Place {
            address: after_call.address.saturating_sub(1),
            ..after_call
        };
        let is_worksharing = matches!(kind, SiteKind::Barrier | SiteKind::Loop);
        let directive = is_worksharing.then(|| self.worksharing_line(within_call, kind, barrier));
        let is_known = directive.as_ref().map(Option::is_some);
        let mut location = self.describe(within_call, |debug| {
            let mut lines = debug.lines(within_call.address).into_iter();
            let innermost = || lines.find(|line| !line.file.contains("gomp_profiler."));
            directive.flatten().or_else(innermost)
        });
        match is_known {
            Some(true) if kind == SiteKind::Barrier => self.describe_barrier(&mut location),
            Some(false) => location.line_is_approximate = location.line.is_some(),
            _ => {}
        }
        location
    }

    fn place(&self, address: u64) -> Option<Place> {
        let (module, address) = self.modules.find(address)?;
        Some(Place { module, address })
    }

    fn is_runtime(&self, module: usize) -> bool {
        let name = self.modules.all[module]
            .path
            .file_name()
            .unwrap_or_default();
        name.as_encoded_bytes().starts_with(b"libgomp")
    }

    fn binary(&mut self, module: usize) -> Option<&'static Binary> {
        let entry = self.binaries.entry(module);
        let binary = entry.or_insert_with(|| Binary::of(&self.modules.all[module]));
        binary.as_ref().ok().copied()
    }

    /// The program's own function that the call before a return address went to.
    fn function_called_before(&mut self, at: Place) -> Option<Place> {
        let binary = self.binary(at.module)?;
        let last_byte = at.address.checked_sub(1)?..at.address;
        let call = binary.debug.calls(&last_byte).first()?;
        let address = binary.address_of(&call.callee)?;
        Some(Place { address, ..at })
    }

    /// The address after the jump by which `function` reaches the runtime for a call of `kind`.
    fn tail_call(&mut self, function: Place, kind: SiteKind, depth: u32) -> Option<Place> {
        let binary = self.binary(function.module)?;
        let body = &binary.symbol_at(function.address)?.range;
        let jumps = || binary.debug.calls(body).iter().filter(|call| call.is_tail);
        let at = |address| Place {
            address,
            ..function
        };
        if let Some(jump) = jumps().find(|call| call.callee.is_entry_point(kind)) {
            return Some(at(jump.return_address));
        }
        let deeper = depth.checked_sub(1)?;
        let mut callees = jumps().filter_map(|call| binary.address_of(&call.callee));
        callees.find_map(|callee| self.tail_call(at(callee), kind, deeper))
    }

    fn describe(&mut self, at: Place, find_line: impl FnOnce(&Debug) -> Option<Line>) -> Location {
        let mut location = Location {
            module: Some(self.modules.all[at.module].path.to_string_lossy().into()),
            offset: Some(at.address),
            ..Location::default()
        };
        let Some(binary) = self.binary(at.module) else {
            return location;
        };
        let symbol = binary.symbol_at(at.address);
        if let Some(line) = find_line(&binary.debug) {
            let function = line.function.as_deref().or(symbol.map(|it| it.name));
            location.function = function.map(|name| names::source_name(name, &line.file));
            (location.file, location.line) = (Some(line.file), Some(line.number));
            location.offset = None;
        } else if let Some(symbol) = symbol {
            location.function = Some(names::symbol_name(symbol.name));
            location.offset = Some(at.address - symbol.range.start);
        }
        location
    }

    /// Why some modules' addresses have no names, or may have the wrong ones.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        for (&index, binary) in &self.binaries {
            let module = &self.modules.all[index];
            let path = module.path.display();
            if let Err(reason) = binary {
                notices.push(format!(
                    "{path} {reason}, so its sites are shown as offsets."
                ));
            }
            if let Some(missing) = binary.as_ref().ok().and_then(|it| it.debug.missing_file()) {
                notices.push(format!(
                    "Part of the debug information of {path} is in {}, which is missing or from \
                     another build. So its functions and lines may be those of nearby code.",
                    missing.display()
                ));
            }
            if let Some(other) = self.modules.hidden_by(index) {
                let other = other.path.display();
                notices.push(format!(
                    "{path} was loaded where {other} had been, so any sites of that are misnamed."
                ));
            }
        }
        notices.extend(debuginfod::notice());
        notices
    }

    pub fn is_unusable(&self, path: &str) -> bool {
        let mut binaries = self.binaries.iter();
        binaries.any(|(&index, it)| it.is_err() && self.modules.all[index].path.as_os_str() == path)
    }
}
