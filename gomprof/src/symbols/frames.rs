//! Names the code at an address of a call stack, with the functions that it was inlined into.

use super::binary::Binary;
use super::dwarf::Line;
use super::files::ElfFile;
use super::{Place, Symbols, names};
use crate::report::{Construct, Location};
use addr2line::gimli::{BaseAddresses, EhFrameHdr, LittleEndian};
use object::{Object, ObjectSection};
use std::path::Path;

/// The parts of glibc, which starts threads and which the runtime itself calls.
const SYSTEM_LIBRARIES: [&str; 8] = [
    "libc.so",
    "libc-2.",
    "libm.so",
    "libm-2.",
    "libmvec",
    "libpthread",
    "ld-",
    "linux-vdso",
];

/// Whose code an address is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Program,
    System,
    Runtime,
}

impl Symbols {
    /// It opens no file.
    pub fn owner(&self, address: u64) -> Owner {
        let Some(Place { module, .. }) = self.place(address) else {
            return Owner::Program;
        };
        let name = self.modules.all[module]
            .path
            .file_name()
            .unwrap_or_default();
        let is_named = |start: &&str| name.as_encoded_bytes().starts_with(start.as_bytes());
        match SYSTEM_LIBRARIES.iter().any(is_named) {
            true => Owner::System,
            false if self.is_runtime(module) => Owner::Runtime,
            false => Owner::Program,
        }
    }

    /// The innermost first. Code with no symbol has the offset at which its function starts.
    pub fn frames(&mut self, address: u64) -> Vec<Location> {
        let Some(at) = self.place(address) else {
            return vec![self.scripted(address).unwrap_or_default()];
        };
        let path = &self.modules.all[at.module].path;
        let mut whole = Location {
            module: Some(path.to_string_lossy().into()),
            ..Location::default()
        };
        // The vDSO is no file.
        let Some(binary) = path.is_absolute().then(|| self.binary(at.module)).flatten() else {
            return vec![whole];
        };
        let parent = self.parent_of_outlined(address);
        let symbol = (parent.as_deref()).or(binary.symbol_at(at.address).map(|it| it.name));
        // A user knows glibc by its functions, and not by what those are made of.
        let lines = match self.owner(address) {
            Owner::System => Vec::new(),
            _ => without_outlined(binary.debug.lines(at.address)),
        };
        if lines.is_empty() {
            whole.function = symbol.map(|name| names::source_name(name, ""));
            whole.offset = symbol
                .is_none()
                .then(|| self.function_start(binary, at))
                .flatten();
            return vec![whole];
        }
        let outermost = lines.len() - 1;
        let frames = lines.into_iter().enumerate().map(|(depth, line)| {
            // DWARF leaves out the scopes of a function that is private to its file.
            let name = symbol
                .filter(|_| depth == outermost)
                .or(line.function.as_deref());
            Location {
                function: name.map(|name| names::source_name(name, &line.file)),
                file: Some(line.file.clone()),
                line: Some(line.number),
                ..whole.clone()
            }
        });
        frames.collect()
    }

    /// Stripping a file leaves its unwind tables, which say where each function starts.
    fn function_start(&self, binary: &Binary, at: Place) -> Option<u64> {
        let read = || function_starts(&self.modules.all[at.module].path).unwrap_or_default();
        let starts = binary.function_starts.get_or_init(read);
        starts[..starts.partition_point(|&start| start <= at.address)]
            .last()
            .copied()
    }

    /// The line of the worksharing directive that a line of source seems to lie in.
    pub fn construct_around(&self, file: &str, line: u32) -> Option<u32> {
        self.directives(file)?.around(line)
    }

    pub fn construct_at(&self, file: &str, line: u32) -> Option<Construct> {
        self.directives(file)?.construct_at(line)
    }
}

/// Clang wraps a construct's body in functions of its own. Where those are inlined, their line is
/// that of the function around them.
fn without_outlined(mut lines: Vec<Line>) -> Vec<Line> {
    lines.dedup_by(|outer, inner| {
        let is_outlined = inner
            .function
            .as_deref()
            .is_some_and(names::is_clangs_outlined);
        if is_outlined {
            inner.function = outer.function.take();
        }
        is_outlined
    });
    lines
}

fn function_starts(path: &Path) -> Option<Vec<u64>> {
    let file = ElfFile::open(path).ok()?;
    let section = file.elf.section_by_name(".eh_frame_hdr")?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(section.address());
    let header = EhFrameHdr::new(section.data().ok()?, LittleEndian)
        .parse(&bases, 8)
        .ok()?;
    let table = header.table()?;
    let mut rows = table.iter(&bases);
    Some(std::iter::from_fn(|| rows.next().ok()??.0.direct().ok()).collect())
}
