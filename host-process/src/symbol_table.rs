//! Tables of symbols as a file has them. The program's full one names what was linked in statically,
//! and is not exported.

use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};
use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

const SECTION_OF_SYMBOLS: u32 = 2;
const SECTION_OF_EXPORTS: u32 = 11;
const THREAD_LOCAL: u8 = 6;

pub struct SymbolTable {
    symbols: Vec<Elf64_Sym>,
    names: Vec<u8>,
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    /// An address in the file, or else an offset in a thread's block.
    pub value: usize,
    pub size: usize,
    pub is_thread_local: bool,
}

/// # Safety
/// Any bytes are a valid `T`.
unsafe fn read<T>(file: &File, offset: u64, bytes: u64) -> Option<Vec<T>> {
    let is_in_file = offset.checked_add(bytes)? <= file.metadata().ok()?.len();
    let mut buffer = vec![0; is_in_file.then_some(bytes)? as usize];
    file.read_exact_at(&mut buffer, offset).ok()?;
    // SAFETY: the caller's contract.
    let item = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() };
    Some(buffer.chunks_exact(size_of::<T>()).map(item).collect())
}

impl SymbolTable {
    /// `None` if the program has been stripped, or cannot be read.
    pub fn of_program() -> Option<Self> {
        Self::in_section("/proc/self/exe".as_ref(), SECTION_OF_SYMBOLS)
    }

    pub fn exported_by(library: &Path) -> Option<Self> {
        Self::in_section(library, SECTION_OF_EXPORTS)
    }

    fn in_section(path: &Path, kind: u32) -> Option<Self> {
        let file = File::open(path).ok()?;
        // SAFETY: ELF's records are plain numbers.
        unsafe {
            let header: Elf64_Ehdr = read(&file, 0, size_of::<Elf64_Ehdr>() as u64)?.pop()?;
            let bytes = u64::from(header.e_shnum) * size_of::<Elf64_Shdr>() as u64;
            let sections: Vec<Elf64_Shdr> = read(&file, header.e_shoff, bytes)?;
            let symbols = (sections.iter()).find(|it| it.sh_type == kind)?;
            let names = sections.get(symbols.sh_link as usize)?;
            Some(Self {
                symbols: read(&file, symbols.sh_offset, symbols.sh_size)?,
                names: read(&file, names.sh_offset, names.sh_size)?,
            })
        }
    }

    pub fn definitions(&self) -> impl Iterator<Item = Symbol<'_>> {
        let defined = self.symbols.iter().filter(|it| it.st_shndx != 0);
        defined.filter_map(|symbol| {
            let name = CStr::from_bytes_until_nul(self.names.get(symbol.st_name as usize..)?);
            Some(Symbol {
                name: name.ok()?.to_bytes(),
                value: symbol.st_value as usize,
                size: symbol.st_size as usize,
                is_thread_local: symbol.st_info & 0xf == THREAD_LOCAL,
            })
        })
    }
}
