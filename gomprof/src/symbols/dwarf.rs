//! Lines and call sites from DWARF.

use super::names;
use crate::report::SiteKind;
use addr2line::Context;
use addr2line::gimli::{self, AttributeValue, EndianSlice, RunTimeEndian, UnitRef};
use object::{Object, ObjectSection};
use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;

type Reader = EndianSlice<'static, RunTimeEndian>;
type Entry = gimli::DebuggingInformationEntry<Reader>;

/// How many references lead from a call to its function's name, at most.
const ORIGIN_DEPTH: usize = 4;

/// Empty if the file has none, or none that can be read.
pub struct Debug(Option<Context<Reader>>);

#[derive(Clone)]
pub struct Line {
    pub file: String,
    pub number: u32,
    /// It may be mangled.
    pub function: Option<String>,
}

pub enum Callee {
    At(u64),
    Named(String),
}

pub struct Call {
    pub return_address: u64,
    pub is_tail: bool,
    pub callee: Callee,
}

impl Callee {
    pub fn is_entry_point(&self, kind: SiteKind) -> bool {
        matches!(self, Self::Named(name) if names::is_entry_point(name, kind))
    }
}

impl Call {
    pub fn is_in(&self, function: &Range<u64>) -> bool {
        function.contains(&self.return_address.wrapping_sub(1))
    }
}

impl Debug {
    pub fn load(elf: &object::File<'static>) -> Self {
        let endian = match elf.is_little_endian() {
            true => RunTimeEndian::Little,
            false => RunTimeEndian::Big,
        };
        let section = |id: gimli::SectionId| {
            let section = elf.section_by_name(id.name());
            let bytes: &'static [u8] = match section.and_then(|it| it.uncompressed_data().ok()) {
                Some(Cow::Borrowed(bytes)) => bytes,
                Some(Cow::Owned(bytes)) => bytes.leak(),
                None => &[],
            };
            Ok(EndianSlice::new(bytes, endian))
        };
        Self(
            gimli::Dwarf::load(section)
                .and_then(Context::from_dwarf)
                .ok(),
        )
    }

    fn unit(&self, address: u64) -> Option<UnitRef<'_, Reader>> {
        self.0
            .as_ref()?
            .find_dwarf_and_unit(address)
            .skip_all_loads()
    }

    /// The line of the code at `address`, and then of each call that it was inlined at.
    pub fn lines(&self, address: u64) -> Vec<Line> {
        let Some(context) = &self.0 else {
            return Vec::new();
        };
        let line = |location: addr2line::Location, function| {
            Some(Line {
                file: location.file?.into(),
                number: location.line?,
                function,
            })
        };
        let mut frames = context.find_frames(address).skip_all_loads().ok();
        let next = || {
            let frame = frames.as_mut()?.next().ok()??;
            let name = frame
                .function
                .and_then(|it| Some(it.raw_name().ok()?.into()));
            line(frame.location?, name)
        };
        let mut lines: Vec<_> = std::iter::from_fn(next).collect();
        // Function names may lie in a supplementary file, whereas the line table never does.
        if lines.is_empty() {
            let location = context.find_location(address).ok().flatten();
            lines.extend(location.and_then(|location| line(location, None)));
        }
        lines
    }

    /// The first of these addresses with another line than the range starts on.
    pub fn next_line_start(&self, addresses: Range<u64>) -> Option<u64> {
        let context = self.0.as_ref()?;
        let mut rows = context
            .find_location_range(addresses.start, addresses.end)
            .ok()?;
        let (.., first) = rows.next()?;
        rows.find_map(|(address, _, at)| (at.line != first.line).then_some(address))
    }

    /// The last line of `file` that has code at these addresses, or a call inlined there.
    pub fn last_line(&self, addresses: &Range<u64>, file: &str) -> Option<u32> {
        let context = self.0.as_ref()?;
        let rows = context.find_location_range(addresses.start, addresses.end);
        let lines = rows
            .ok()?
            .filter_map(|(address, ..)| self.lines(address).pop());
        lines.filter(|it| it.file == file).map(|it| it.number).max()
    }

    /// Several lines may start at a function's entry. The first is the function's own, which for an
    /// outlined one is its directive, whereas [`Debug::lines`] gives the last.
    pub fn first_line(&self, entry: u64) -> Option<Line> {
        let unit = self.unit(entry)?;
        let mut rows = unit.line_program.clone()?.rows();
        // GCC may end the previous function with a row that is no statement, at this same address.
        while let Some((header, row)) = rows.next_row().ok()? {
            if row.address() == entry && row.is_stmt() && !row.end_sequence() {
                let file = row.file(header)?;
                let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy());
                let parts = [
                    unit.comp_dir.map(|folder| folder.to_string_lossy()),
                    file.directory(header)
                        .filter(|_| file.directory_index() != 0)
                        .and_then(text),
                    text(file.path_name()),
                ];
                let path: PathBuf = parts.iter().flatten().map(|part| &**part).collect();
                return Some(Line {
                    file: path.to_string_lossy().into(),
                    number: row.line()?.get().try_into().ok()?,
                    function: None,
                });
            }
        }
        self.lines(entry).pop()
    }

    /// The calls in the compilation unit that holds `address`. GCC lists them when it optimizes.
    pub fn calls(&self, address: u64) -> Vec<Call> {
        let Some(unit) = self.unit(address) else {
            return Vec::new();
        };
        let (mut calls, mut entries) = (Vec::new(), unit.entries());
        while let Ok(Some(entry)) = entries.next_dfs() {
            if let gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site = entry.tag() {
                calls.extend(call(unit, entry));
            }
        }
        calls
    }
}

/// Each attribute has one name in DWARF 5, and another in GNU's earlier extension.
fn either(entry: &Entry, names: [gimli::DwAt; 2]) -> Option<AttributeValue<Reader>> {
    names.into_iter().find_map(|name| entry.attr_value(name))
}

fn call(unit: UnitRef<Reader>, entry: &Entry) -> Option<Call> {
    let address = either(entry, [gimli::DW_AT_call_return_pc, gimli::DW_AT_low_pc])?;
    let origin = either(
        entry,
        [gimli::DW_AT_call_origin, gimli::DW_AT_abstract_origin],
    )?;
    Some(Call {
        return_address: unit.attr_address(address).ok()??,
        is_tail: either(
            entry,
            [gimli::DW_AT_call_tail_call, gimli::DW_AT_GNU_tail_call],
        )
        .is_some(),
        callee: callee(unit, origin)?,
    })
}

fn callee(unit: UnitRef<Reader>, mut origin: AttributeValue<Reader>) -> Option<Callee> {
    for _ in 0..ORIGIN_DEPTH {
        let AttributeValue::UnitRef(offset) = origin else {
            break;
        };
        let entry = unit.entry(offset).ok()?;
        if let Some(address) = entry.attr_value(gimli::DW_AT_low_pc) {
            return unit.attr_address(address).ok()?.map(Callee::At);
        }
        if let Some(name) = either(&entry, [gimli::DW_AT_linkage_name, gimli::DW_AT_name]) {
            let name = unit.attr_string(name).ok()?.to_string_lossy();
            return Some(Callee::Named(name.into()));
        }
        origin = either(
            &entry,
            [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification],
        )?;
    }
    None
}
