//! Asks the loader about the program and its libraries.

use crate::fork::NoFork;
use libc::dl_phdr_info;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::{ControlFlow, Range};

/// A module, while the loader keeps it from being unloaded.
pub struct Loaded<'a>(&'a dl_phdr_info);

pub struct Segment {
    pub addresses: Range<usize>,
    pub alignment: usize,
}

impl Loaded<'_> {
    /// Empty for the program.
    pub fn name(&self) -> &[u8] {
        // SAFETY: the loader's record has a name.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }.to_bytes()
    }

    /// An address in the process, less this, is the address in the file.
    pub fn bias(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    /// Those of one kind, such as `PT_LOAD`.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = Segment> {
        let (first, count) = (self.0.dlpi_phdr, self.0.dlpi_phnum.into());
        // SAFETY: the loader's record has that many program headers.
        let headers = unsafe { std::slice::from_raw_parts(first, count) }.iter();
        headers.filter(move |it| it.p_type == kind).map(|header| {
            let start = self.bias().wrapping_add(header.p_vaddr as usize);
            Segment {
                addresses: start..start + header.p_memsz as usize,
                alignment: header.p_align as usize,
            }
        })
    }
}

/// Calls `visit` for each module, under a lock of the loader's. glibc does not renew that lock in a
/// child, which would hang in its first `dlopen`: hence the guard.
pub fn each(_: &NoFork, mut visit: impl FnMut(Loaded)) {
    walk(|info| {
        visit(Loaded(info));
        ControlFlow::Continue(())
    });
}

/// Grows whenever a library is loaded or unloaded. It takes the same lock as [`each`].
pub fn generation(_: &NoFork) -> u64 {
    let mut generation = 0;
    walk(|info| {
        generation = info.dlpi_adds + info.dlpi_subs;
        ControlFlow::Break(())
    });
    generation
}

fn walk<F: FnMut(&dl_phdr_info) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(&dl_phdr_info) -> ControlFlow<()>>(
        info: *mut dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and the closure that it was given below.
        unsafe { (*visit.cast::<F>())(&*info).is_break().into() }
    }
    // SAFETY: `call` takes the closure for what it is.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}

/// The loader's name and base for the module that contains `address`.
pub fn library_at(address: usize) -> Option<libc::Dl_info> {
    let mut library = MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and fills in the result when it returns non-zero.
    unsafe {
        (libc::dladdr(address as *const c_void, library.as_mut_ptr()) != 0)
            .then(|| library.assume_init())
    }
}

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

/// Whether any module was linked to `library`. [`each`] would wait for a lock, whose holder may be
/// waiting for this thread.
///
/// # Safety
/// The loader is running constructors, so its list of modules stands still.
pub unsafe fn is_needed(library: &CStr) -> bool {
    unsafe extern "C" {
        static _r_debug: Loader;
    }
    // SAFETY: the caller's contract.
    unsafe {
        std::iter::successors(_r_debug.first.as_ref(), |module| module.next.as_ref())
            .any(|module| module.needs(library))
    }
}

impl Link {
    fn needs(&self, library: &CStr) -> bool {
        const DT_NEEDED: usize = 1;
        const DT_STRTAB: usize = 5;
        let values = |wanted| {
            // SAFETY: the section of a loaded module is read no further than its last entry.
            let entries = (0..).map(|index| unsafe { *self.dynamic.add(index) });
            let entries = entries.take_while(|&[tag, _]| tag != 0);
            entries.filter_map(move |[tag, value]| (tag == wanted).then_some(value))
        };
        if self.dynamic.is_null() {
            return false;
        }
        values(DT_STRTAB).any(|mut strings| {
            // The loader has added the bias, unless the section is read-only.
            if strings < self.bias {
                strings += self.bias;
            }
            // SAFETY: the value is the offset of a C string in that table.
            let name = |offset| unsafe { CStr::from_ptr((strings + offset) as *const c_char) };
            values(DT_NEEDED).any(|offset| name(offset) == library)
        })
    }
}
