//! The positions that Clang's and Flang's calls carry. They are those of the directives themselves,
//! and hold even in a file that has been stripped.

use super::{Symbols, names, plain_name};
use crate::report::{Location, SiteKind};
use instr::{Position, Trace};
use rustc_hash::FxHashMap;
use std::path::{Component, Path, PathBuf};

/// Clang puts a task's function within this many of the one that it was cut from.
const NEARBY_FUNCTIONS: usize = 64;

/// By address. `None` where several constructs have had one, as after tail calls.
pub struct Positions(FxHashMap<u64, Option<String>>);

impl Positions {
    pub fn of(trace: &Trace) -> Self {
        let mut all = FxHashMap::default();
        for (address, text) in trace.positions() {
            let entry = all.entry(*address).or_insert_with(|| Some(text.clone()));
            entry.take_if(|earlier| earlier != text);
        }
        Self(all)
    }

    pub fn text(&self, address: u64) -> Option<&str> {
        self.0.get(&address)?.as_deref()
    }
}

impl Symbols {
    /// The place of a site or caller of `kind`, if the program gave one. `outlined` ran meanwhile.
    pub fn positioned(&mut self, kind: SiteKind, address: u64, outlined: u64) -> Option<Location> {
        let text = self.positions.0.get(&address)?.clone()?;
        let (position, place) = (Position::parse(&text)?, self.place(address)?);
        let nearby = [address, address - 1, outlined];
        let file = match position.file {
            // Flang gives the name of its module of code instead.
            "FIRModule" => self.file_of_function(position.function, nearby)?,
            file => self.full_path(file, nearby),
        };
        let mut location = Location {
            function: Some(names::source_name(position.function, &file)),
            file: Some(file),
            line: Some(position.line),
            module: Some(self.modules.all[place.module].path.to_string_lossy().into()),
            ..Location::default()
        };
        match kind {
            SiteKind::Barrier => self.describe_barrier(&mut location),
            SiteKind::Region => location.construct = self.region(address).construct,
            _ => {}
        }
        Some(location)
    }

    /// The function that the code at `address` was cut from, if its own symbol does not say.
    pub(super) fn parent_of_outlined(&mut self, address: u64) -> Option<String> {
        let at = self.place(address)?;
        let binary = self.binary(at.module)?;
        let symbol = binary.symbol_at(at.address);
        let start = symbol
            .filter(|it| names::is_nameless_outlined(it.name))?
            .range
            .start;
        let entry = start.wrapping_add(self.modules.all[at.module].bias);
        let parent = Position::parse(self.positions.0.get(&entry)?.as_ref()?)?.function;
        // A position lacks the parameters that a C++ function's other frames are named with.
        let plain = plain_name(parent);
        let mut nearby = binary.symbols_before(start).take(NEARBY_FUNCTIONS);
        let same = nearby.find(|it| plain_name(&names::source_name(it.name, "")) == plain);
        Some(same.map_or(parent, |it| it.name).into())
    }

    /// Some outlined code has no debug information, so any other position in `function` will do.
    fn file_of_function(&mut self, function: &str, nearby: [u64; 3]) -> Option<String> {
        let is_same = |text: &str| Position::parse(text).is_some_and(|it| it.function == function);
        let others = self
            .positions
            .0
            .iter()
            .filter(|it| it.1.as_deref().is_some_and(is_same));
        let addresses: Vec<_> = nearby.into_iter().chain(others.map(|it| *it.0)).collect();
        let module = self.place(nearby[0])?.module;
        addresses.into_iter().find_map(|address| {
            let place = self.place(address).filter(|it| it.module == module)?;
            self.binary(module)?.debug.unit_file(place.address)
        })
    }

    /// `file` is as the compiler was given it. The debug information of `nearby` code has its folder.
    fn full_path(&mut self, file: &str, nearby: [u64; 3]) -> String {
        let is_name = |part: &Component| matches!(part, Component::Normal(_));
        let tail: PathBuf = Path::new(file)
            .components()
            .skip_while(|it| !is_name(it))
            .collect();
        let known = nearby.into_iter().find_map(|address| {
            let place = self.place(address)?;
            let mut lines = self
                .binary(place.module)?
                .debug
                .lines(place.address)
                .into_iter();
            lines.find(|line| Path::new(&line.file).ends_with(&tail))
        });
        known.map_or_else(|| file.into(), |line| line.file)
    }
}
