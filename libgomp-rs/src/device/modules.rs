//! Reads what the loader does not map from the files of the program and its libraries.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use host_process::fork::NoFork;
use host_process::{dynamic, modules};
use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};
use rustc_hash::FxHashSet;

use crate::settings;

const OWN_FILE: &str = "/proc/self/exe";

pub struct Module {
    path: PathBuf,
    /// An address in the process, less this, is the address in the file.
    pub bias: usize,
    segments: Vec<Range<usize>>,
}

/// Grows whenever a library is loaded or unloaded.
pub fn generation() -> u64 {
    modules::generation(&NoFork::new())
}

pub fn loaded() -> Vec<Module> {
    let mut modules = Vec::new();
    modules::each(&NoFork::new(), |module| {
        let segments = module.segments(libc::PT_LOAD);
        modules.push(Module {
            path: match module.name() {
                [] => OWN_FILE.into(),
                name => OsStr::from_bytes(name).into(),
            },
            bias: module.bias(),
            segments: segments.map(|it| it.addresses).collect(),
        });
    });
    modules
}

pub fn containing(address: usize) -> Option<Module> {
    let contains = |module: &Module| module.contains(&(address..address + 1));
    loaded().into_iter().find(contains)
}

/// Names the code at `address` for a message, with what `addr2line` needs to find its line.
pub fn describe(address: usize) -> String {
    let Some(module) = containing(address) else {
        return format!("{address:#x}");
    };
    let offset = address - module.bias;
    let path = fs::canonicalize(&module.path).unwrap_or_else(|_| module.path.clone());
    let place = format!("{}+{offset:#x}", path.display());
    let text = match Elf::open(&module).and_then(|elf| elf.function_at(offset as u64)) {
        Some(name) => format!("{name} ({place})"),
        None => place,
    };
    text.replace(char::is_control, "?")
}

impl Module {
    fn contains(&self, range: &Range<usize>) -> bool {
        let contains = |it: &Range<usize>| it.start <= range.start && range.end <= it.end;
        self.segments.iter().any(contains)
    }

    pub fn has_device_code(&self) -> bool {
        let mut has = false;
        self.with_tables(|it| has = settings::has_device_code(it));
        has
    }

    /// Those of `variables` that its code can name: its own, and those that it is bound to.
    pub fn keep_reachable(&self, variables: &mut Vec<Range<usize>>) {
        let mut bound = FxHashSet::default();
        self.with_tables(|it| bound.extend(it.bindings().map(|it| it.target())));
        variables.retain(|it| self.contains(it) || bound.contains(&it.start));
    }

    fn with_tables(&self, mut read: impl FnMut(dynamic::Module)) {
        dynamic::each_loaded(|it| {
            if self.contains(&(it.address()..it.address() + 1)) {
                read(it);
            }
        });
    }

    /// The names of the tools that built it, each ending with a zero byte.
    pub fn comments(&self) -> Option<Vec<u8>> {
        let elf = Elf::open(self)?;
        contents(&elf.file, elf.section(".comment")?)
    }

    /// The loaded contents of each named section, which are empty if it cannot be found.
    pub fn sections<const N: usize>(&self, names: [&str; N]) -> [Range<usize>; N] {
        let elf = Elf::open(self);
        names
            .map(|name| {
                let section = (elf.as_ref()?.section(name)).filter(|it| it.sh_addr != 0)?;
                let start = self.bias.checked_add(section.sh_addr as usize)?;
                // The file may have been replaced since it was loaded.
                Some(start..start.checked_add(section.sh_size as usize)?)
                    .filter(|it| self.contains(it))
            })
            .map(Option::unwrap_or_default)
    }
}

struct Elf {
    file: File,
    sections: Vec<Elf64_Shdr>,
    section_names: Vec<u8>,
}

/// A type for which any bytes are a value.
trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for Elf64_Ehdr {}
impl Plain for Elf64_Shdr {}
impl Plain for Elf64_Sym {}

fn read<T: Plain>(file: &File, offset: u64, size: u64) -> Option<Vec<T>> {
    if size > file.metadata().ok()?.len() {
        return None;
    }
    let mut bytes = vec![0; size as usize];
    file.read_exact_at(&mut bytes, offset).ok()?;
    // SAFETY: the chunk has the size of a `T`, which is plain.
    let value = |chunk: &[u8]| unsafe { chunk.as_ptr().cast::<T>().read_unaligned() };
    Some(bytes.chunks_exact(size_of::<T>()).map(value).collect())
}

fn contents<T: Plain>(file: &File, section: &Elf64_Shdr) -> Option<Vec<T>> {
    read(file, section.sh_offset, section.sh_size)
}

fn string_at(table: &[u8], offset: u32) -> Option<&str> {
    let text = CStr::from_bytes_until_nul(table.get(offset as usize..)?);
    text.ok()?.to_str().ok()
}

impl Elf {
    fn open(module: &Module) -> Option<Self> {
        let file = File::open(&module.path).ok()?;
        let header: Elf64_Ehdr = *read(&file, 0, size_of::<Elf64_Ehdr>() as u64)?.first()?;
        let size = u64::from(header.e_shnum) * size_of::<Elf64_Shdr>() as u64;
        let sections = read(&file, header.e_shoff, size)?;
        let section_names = contents(&file, sections.get(usize::from(header.e_shstrndx))?)?;
        Some(Self {
            file,
            sections,
            section_names,
        })
    }

    fn section(&self, name: &str) -> Option<&Elf64_Shdr> {
        let is_it = |it: &&Elf64_Shdr| string_at(&self.section_names, it.sh_name) == Some(name);
        self.sections.iter().find(is_it)
    }

    fn function_at(&self, offset: u64) -> Option<String> {
        let symbols: Vec<Elf64_Sym> = contents(&self.file, self.section(".symtab")?)?;
        let contains = |symbol: &&Elf64_Sym| offset.wrapping_sub(symbol.st_value) < symbol.st_size;
        let name = symbols.iter().find(contains)?.st_name;
        let names = contents(&self.file, self.section(".strtab")?)?;
        string_at(&names, name).map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_named_by_its_function_and_file() {
        let text = describe(generation as *const () as usize + 1);
        assert!(
            text.contains("generation") && text.contains("+0x"),
            "{text}"
        );
        assert_eq!(describe(16), "0x10");
    }

    #[test]
    fn a_section_is_found_where_it_was_loaded() {
        let [text, missing, unloaded] = loaded()[0].sections([".text", ".none", ".symtab"]);
        assert!(text.contains(&(generation as *const () as usize)));
        assert!(missing.is_empty() && unloaded.is_empty());
    }
}
