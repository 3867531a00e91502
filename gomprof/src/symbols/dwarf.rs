//! Lines and call sites from DWARF.

use addr2line::Context;
use addr2line::gimli::{self, AttributeValue, EndianSlice, RunTimeEndian, UnitRef};
use object::{Object, ObjectSection};
use std::borrow::Cow;
use std::path::PathBuf;

type Reader = EndianSlice<'static, RunTimeEndian>;
type Entry = gimli::DebuggingInformationEntry<Reader>;

/// How many references lead from a call to its function's name, at most.
const ORIGIN_DEPTH: usize = 4;

/// Empty if the file has none, or none that can be read.
pub struct Debug(Option<Context<Reader>>);

pub struct Line {
    pub file: String,
    pub number: u32,
    /// The innermost, if functions were inlined. It may be mangled.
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

    pub fn line(&self, address: u64) -> Option<Line> {
        let context = self.0.as_ref()?;
        let location = context.find_location(address).ok()??;
        let frames = context.find_frames(address).skip_all_loads().ok();
        let function = frames.and_then(|mut frames| frames.next().ok()??.function);
        Some(Line {
            file: location.file?.into(),
            number: location.line?,
            function: function.and_then(|name| Some(name.raw_name().ok()?.into())),
        })
    }

    /// Several lines may start at a function's entry. The first is the function's own, which for an
    /// outlined one is its directive, whereas [`Debug::line`] gives the last.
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
        self.line(entry)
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
