//! Reads the dynamic sections of loaded modules, and changes what their symbols are bound to.
//!
//! Reading takes none of the loader's locks, whose holder may be waiting for the calling thread.

use crate::fork::{Mutex, NoFork};
use crate::modules::Loaded;
use std::ffi::{CStr, c_char};
use std::{io, iter, slice};

const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_INIT: usize = 12;
const DT_SONAME: usize = 14;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const DT_VERDEF: usize = 0x6fff_fffc;
const STT_FUNC: u8 = 2;

/// The relocations that store a symbol's address: `64` or `ABS64`, `GLOB_DAT` and `JUMP_SLOT`.
const ADDRESS_RELOCATIONS: [u32; 3] = match cfg!(target_arch = "x86_64") {
    true => [1, 6, 7],
    false => [257, 1025, 1026],
};

/// The start of `struct r_debug` in `<link.h>`.
#[repr(C)]
struct Loader {
    version: i32,
    first: *const Link,
}

/// The start of `struct link_map`.
#[repr(C)]
struct Link {
    bias: usize,
    name: *const c_char,
    /// Tags and their values, up to a tag of 0.
    dynamic: *const [usize; 2],
    next: *const Link,
}

/// The program or a library, while the loader's list stands still.
#[derive(Clone, Copy)]
pub struct Module<'a>(&'a Link);

impl PartialEq for Module<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    module: Module<'a>,
    index: usize,
    entry: *mut libc::Elf64_Sym,
    pub name: &'a [u8],
}

/// A word that the loader fills with the address of a symbol.
pub struct Binding<'a> {
    pub symbol: Symbol<'a>,
    word: *mut usize,
}

/// In the order of their loading.
///
/// # Safety
/// The loader is running constructors for all of `'a`, so its list stands still.
pub unsafe fn modules<'a>() -> impl Iterator<Item = Module<'a>> + Clone {
    unsafe extern "C" {
        static _r_debug: Loader;
    }
    // SAFETY: the caller's contract.
    let links = iter::successors(unsafe { _r_debug.first.as_ref() }, |it| unsafe {
        it.next.as_ref()
    });
    links.filter(|link| !link.dynamic.is_null()).map(Module)
}

/// The one of `modules` whose `_init` has `address`.
pub fn module_initializing<'a>(
    modules: impl Iterator<Item = Module<'a>>,
    address: usize,
) -> Option<Module<'a>> {
    let start = |it: &Module| Some(it.0.bias.wrapping_add(it.values(DT_INIT).next()?));
    let candidates = modules.filter_map(|it| Some((address.checked_sub(start(&it)?)?, it)));
    candidates.min_by_key(|it| it.0).map(|it| it.1)
}

/// Calls `visit` for each module, at any time. It takes only the lock on the loader's list, which is
/// free while constructors run, and under which that list stands still.
pub fn each_loaded(mut visit: impl FnMut(Module)) {
    crate::modules::each(&NoFork::new(), |loaded| {
        if let Some(link) = link_of(&loaded) {
            visit(Module(&link));
        }
    });
}

/// Why the thread's last `dlopen` or `dlsym` failed. Also keeps the program from taking that for its own.
pub fn loader_error() -> String {
    // SAFETY: the result is null, or a C string that lasts until this thread's next call.
    let error = unsafe { libc::dlerror().as_ref().map(|it| CStr::from_ptr(it)) };
    error.unwrap_or_default().to_string_lossy().into_owned()
}

fn link_of(loaded: &Loaded) -> Option<Link> {
    Some(Link {
        bias: loaded.bias(),
        // The loader's string, so its terminator follows.
        name: loaded.name().as_ptr().cast(),
        dynamic: loaded.segments(libc::PT_DYNAMIC).next()?.addresses.start as _,
        next: std::ptr::null(),
    })
}

/// Whether the module that holds `address` defines the function `name`. It takes the same lock as
/// [`each_loaded`].
pub fn is_beside_function(address: usize, name: &[u8]) -> bool {
    let mut is_beside = false;
    crate::modules::each(&NoFork::new(), |loaded| {
        let mut segments = loaded.segments(libc::PT_LOAD);
        if segments.any(|it| it.addresses.contains(&address))
            && let Some(link) = link_of(&loaded)
        {
            is_beside = Module(&link).defines(name);
        }
    });
    is_beside
}

impl<'a> Module<'a> {
    /// Empty for the program.
    pub fn path(self) -> &'a CStr {
        // SAFETY: the loader's record has a name.
        unsafe { CStr::from_ptr(self.0.name) }
    }

    /// One of the addresses that it contains.
    pub fn address(self) -> usize {
        self.0.dynamic.addr()
    }

    /// Whether this code is part of it.
    pub fn is_own(self) -> bool {
        unsafe extern "C" {
            static _DYNAMIC: [usize; 2];
        }
        self.0.dynamic == &raw const _DYNAMIC
    }

    /// Those of the whole process.
    pub fn all(self) -> impl Iterator<Item = Self> + Clone {
        // SAFETY: the list stands still for as long as there is a module.
        unsafe { modules() }
    }

    /// The name by which others ask for it.
    pub fn soname(self) -> &'a [u8] {
        let file = || self.path().to_bytes().rsplit(|&byte| byte == b'/').next();
        let own = self
            .values(DT_SONAME)
            .next()
            .map(|offset| self.text(offset));
        own.or_else(file).unwrap_or_default()
    }

    /// The names of the libraries that it was linked to.
    pub fn needed(self) -> impl Iterator<Item = &'a [u8]> {
        self.values(DT_NEEDED).map(move |offset| self.text(offset))
    }

    /// Those libraries themselves. One that has no SONAME may be needed by its path.
    pub fn libraries(self) -> impl Iterator<Item = Self> {
        self.needed().filter_map(move |name| {
            (self.all()).find(|it| it.soname() == name || it.path().to_bytes() == name)
        })
    }

    /// Those that it takes from other modules.
    pub fn imports(self) -> impl Iterator<Item = Symbol<'a>> {
        let count = self
            .gnu_hash()
            .map_or_else(|| self.symbol_count(), |it| it.first_hashed);
        self.symbols(1..count).filter(|it| !it.is_defined())
    }

    pub fn functions(self) -> impl Iterator<Item = Symbol<'a>> {
        self.symbols(1..self.symbol_count())
            .filter(|it| it.is_defined_function())
    }

    /// Every version of one function that it defines.
    pub fn functions_named(self, name: &[u8]) -> impl Iterator<Item = Symbol<'a>> {
        let candidates =
            (self.gnu_hash()).map_or_else(|| 1..self.symbol_count(), |it| it.chain_of(name));
        (self.symbols(candidates)).filter(move |it| it.is_defined_function() && it.name == name)
    }

    pub fn defines(self, name: &[u8]) -> bool {
        self.functions_named(name).next().is_some()
    }

    pub fn bindings(self) -> impl Iterator<Item = Binding<'a>> {
        let table = move |start, size| {
            let count = self.values(size).next().unwrap_or(0) / size_of::<libc::Elf64_Rela>();
            // SAFETY: the section gives the table's place and size.
            self.table(start).map_or(&[][..], |first| unsafe {
                slice::from_raw_parts(first, count)
            })
        };
        // The relative ones come first, and a large library has millions.
        let relative = self.values(DT_RELACOUNT).next().unwrap_or(0);
        let all = table(DT_RELA, DT_RELASZ).iter().skip(relative);
        let (all, symbol) = (
            all.chain(table(DT_JMPREL, DT_PLTRELSZ)),
            self.symbol_reader(),
        );
        all.filter_map(move |it: &libc::Elf64_Rela| {
            let is_address = ADDRESS_RELOCATIONS.contains(&(it.r_info as u32)) && it.r_addend == 0;
            is_address.then(|| Binding {
                symbol: symbol((it.r_info >> u32::BITS) as usize),
                word: self.0.bias.wrapping_add(it.r_offset as usize) as *mut usize,
            })
        })
    }

    /// Makes its calls of the function `name` go to `replacement`.
    ///
    /// # Safety
    /// That is a function which can stand in for the other.
    pub unsafe fn redirect_calls(self, name: &[u8], replacement: *const ()) -> io::Result<()> {
        let calls = self.bindings().filter(|it| it.symbol.name == name);
        // SAFETY: the caller's contract, and the module is loaded.
        unsafe { apply(calls.map(|it| it.redirect(replacement.addr())).collect()) }
    }

    fn values(self, wanted: usize) -> impl Iterator<Item = usize> {
        // SAFETY: the section is read no further than its last entry.
        let entries = (0..).map(move |index| unsafe { *self.0.dynamic.add(index) });
        let entries = entries.take_while(|&[tag, _]| tag != 0);
        entries.filter_map(move |[tag, value]| (tag == wanted).then_some(value))
    }

    fn table<T>(self, tag: usize) -> Option<*mut T> {
        // The loader adds the bias to some entries, and to none if the section is read-only.
        // An old kernel's vDSO is linked at the top of the address space, which is negative here.
        let bias = self.0.bias.cast_signed();
        let is_linked_high = self.0.dynamic.addr().cast_signed() < bias;
        let least_with_bias = if is_linked_high { 0 } else { bias };
        let with_bias = |value: usize| match value.cast_signed() < least_with_bias {
            true => value.wrapping_add_signed(bias),
            false => value,
        };
        self.values(tag)
            .next()
            .map(|value| with_bias(value) as *mut T)
    }

    fn text(self, offset: usize) -> &'a [u8] {
        // SAFETY: the offset comes from the module's own tables.
        let text = |strings: *mut c_char| unsafe { CStr::from_ptr(strings.add(offset)) }.to_bytes();
        self.table(DT_STRTAB).map_or(&[], text)
    }

    /// The result takes only an index that the module's own tables give.
    fn symbol_reader(self) -> impl Fn(usize) -> Symbol<'a> {
        let symbols = self.table::<libc::Elf64_Sym>(DT_SYMTAB).unwrap_or_default();
        let strings = self.table::<c_char>(DT_STRTAB).unwrap_or_default();
        // SAFETY: a module that gives an index has both tables.
        move |index| unsafe {
            let entry = symbols.add(index);
            let name = CStr::from_ptr(strings.add((*entry).st_name as usize)).to_bytes();
            Symbol {
                module: self,
                index,
                entry,
                name,
            }
        }
    }

    fn symbols(self, indices: std::ops::Range<usize>) -> impl Iterator<Item = Symbol<'a>> {
        indices.map(self.symbol_reader())
    }

    fn symbol_count(self) -> usize {
        // SAFETY: the older hash table's second word is the count.
        let count = |table: *mut u32| unsafe { *table.add(1) } as usize;
        let from_older = || self.table(DT_HASH).map(count);
        (self.gnu_hash().map(|it| it.symbol_count()))
            .or_else(from_older)
            .unwrap_or(0)
    }

    fn gnu_hash(self) -> Option<GnuHash<'a>> {
        let header = self.table::<u32>(DT_GNU_HASH)?;
        // SAFETY: four words, a Bloom filter of double words, the buckets, and the chains.
        unsafe {
            let [buckets, first_hashed, filter] =
                header.cast::<[u32; 3]>().read().map(|it| it as usize);
            let first_bucket = header.add(4 + 2 * filter);
            Some(GnuHash {
                first_hashed,
                buckets: slice::from_raw_parts(first_bucket, buckets),
                chains: first_bucket.add(buckets),
            })
        }
    }
}

/// A bucket has the index of its chain's first symbol, or 0. The last of a chain has an odd word.
struct GnuHash<'a> {
    first_hashed: usize,
    buckets: &'a [u32],
    chains: *const u32,
}

impl GnuHash<'_> {
    fn chain_from(&self, first: usize) -> std::ops::Range<usize> {
        // SAFETY: a bucket gave `first`, and its chain ends.
        let is_last =
            |index: &usize| unsafe { *self.chains.add(index - self.first_hashed) } & 1 != 0;
        let last = (first != 0).then(|| (first..).find(is_last)).flatten();
        last.map_or(0..0, |last| first..last + 1)
    }

    fn chain_of(&self, name: &[u8]) -> std::ops::Range<usize> {
        let step = |hash: u32, &byte| hash.wrapping_mul(33).wrapping_add(u32::from(byte));
        let bucket = (name.iter().fold(5381, step) as usize).checked_rem(self.buckets.len());
        self.chain_from(bucket.map_or(0, |it| self.buckets[it] as usize))
    }

    fn symbol_count(&self) -> usize {
        let last_chain = self.buckets.iter().max().map_or(0, |&first| first as usize);
        self.chain_from(last_chain).end.max(self.first_hashed)
    }
}

impl<'a> Symbol<'a> {
    fn entry(self) -> libc::Elf64_Sym {
        // SAFETY: it lies in its module's table.
        unsafe { *self.entry }
    }

    fn is_defined(self) -> bool {
        self.entry().st_shndx != 0
    }

    fn is_defined_function(self) -> bool {
        self.is_defined() && self.entry().st_info & 0xf == STT_FUNC
    }

    /// Only for one that is defined.
    pub fn address(self) -> usize {
        self.module
            .0
            .bias
            .wrapping_add(self.entry().st_value as usize)
    }

    /// The version that it is defined at, and whether that is its default.
    pub fn version(self) -> Option<(&'a [u8], bool)> {
        const HIDDEN: u16 = 0x8000;
        /// `Elf64_Verdef`. Its first auxiliary entry begins with the name.
        #[repr(C)]
        struct Definition {
            _version_and_flags: [u16; 2],
            index: u16,
            _count: u16,
            _hash: u32,
            auxiliary: u32,
            next: u32,
        }
        // SAFETY: the first table has an entry for each symbol, and the second is a linked list.
        unsafe {
            let version = *self.module.table::<u16>(DT_VERSYM)?.add(self.index);
            let next =
                |&it: &*mut Definition| ((*it).next != 0).then(|| it.byte_add((*it).next as usize));
            let mut definitions = iter::successors(self.module.table(DT_VERDEF), next);
            let found = definitions.find(|&it| (*it).index == version & !HIDDEN)?;
            let name = *found.byte_add((*found).auxiliary as usize).cast::<u32>();
            Some((self.module.text(name as usize), version & HIDDEN == 0))
        }
    }

    /// Makes every later look-up of this definition give `address`.
    pub fn redirect(self, address: usize) -> Patch {
        Patch {
            word: self
                .entry
                .wrapping_byte_add(std::mem::offset_of!(libc::Elf64_Sym, st_value))
                .cast(),
            value: address.wrapping_sub(self.module.0.bias),
        }
    }
}

impl Binding<'_> {
    /// Under lazy binding it is an address in the module itself until the first call.
    pub fn target(&self) -> usize {
        // SAFETY: the loader has written the word.
        unsafe { self.word.read_unaligned() }
    }

    pub fn redirect(&self, address: usize) -> Patch {
        Patch {
            word: self.word,
            value: address,
        }
    }
}

/// A change to one word of a module, which may lie in a page that is read-only.
pub struct Patch {
    word: *mut usize,
    value: usize,
}

/// Makes the changes, and leaves each page as protected as it was.
///
/// # Safety
/// Their modules are still loaded, and each new address is a function that can stand in for the old.
pub unsafe fn apply(mut patches: Vec<Patch>) -> io::Result<()> {
    /// Or one thread could protect the page that another is about to write to.
    static WRITING: Mutex<()> = Mutex::new(());
    let page_size = crate::page_size();
    let page_of = |patch: &Patch| patch.word.addr() & !(page_size - 1);
    patches.retain(|patch| patch.word.is_aligned());
    patches.sort_unstable_by_key(page_of);
    for patches in patches.chunk_by(|one, other| page_of(one) == page_of(other)) {
        let page = page_of(&patches[0]);
        let old = crate::modules::protection(page, page_size).ok_or(io::ErrorKind::NotFound)?;
        let _writing = WRITING.lock();
        // SAFETY: the caller's contract. The page stays readable, and executable if it was.
        unsafe {
            let protect = |flags| match libc::mprotect(page as *mut _, page_size, flags) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            };
            protect(old | libc::PROT_WRITE)?;
            patches
                .iter()
                .for_each(|it| it.word.write_volatile(it.value));
            protect(old)?;
        }
    }
    Ok(())
}
