//! Asks the loader about the program and its libraries.

use crate::fork::NoFork;
use libc::dl_phdr_info;
use std::ffi::{CStr, c_int, c_void};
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

    /// The calling thread's block of its thread-local variables, if that has one, and the bytes that
    /// the block began with, but for the zeros at its end.
    pub fn thread_local_block(&self) -> Option<(Range<usize>, &[u8])> {
        let start = Some(self.0.dlpi_tls_data.expose_provenance()).filter(|&it| it != 0)?;
        let header = self.headers().find(|it| it.p_type == libc::PT_TLS)?;
        let image = std::ptr::with_exposed_provenance(self.bias() + header.p_vaddr as usize);
        // SAFETY: the loader has mapped the image.
        let image = unsafe { std::slice::from_raw_parts(image, header.p_filesz as usize) };
        Some((start..start + header.p_memsz as usize, image))
    }

    fn headers(&self) -> impl Iterator<Item = &libc::Elf64_Phdr> {
        let (first, count) = (self.0.dlpi_phdr, self.0.dlpi_phnum.into());
        // SAFETY: the loader's record has that many program headers.
        unsafe { std::slice::from_raw_parts(first, count) }.iter()
    }

    /// Those of one kind, such as `PT_LOAD`.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = Segment> {
        let headers = self.headers().filter(move |it| it.p_type == kind);
        headers.map(|header| {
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

/// The function `name` among the libraries that all can see, after the calling one.
pub fn find_global(name: &CStr) -> Option<*const c_void> {
    // SAFETY: the name is a C string. The program must not take this search's errors for its own.
    unsafe {
        let found = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        libc::dlerror();
        Some(found.cast_const()).filter(|found| !found.is_null())
    }
}

/// The function `name` that code at `caller` would reach through its own module's libraries.
pub fn find_near(caller: usize, name: &CStr) -> Option<*const c_void> {
    let path = library_at(caller)?.dli_fname;
    // SAFETY: the handle is of a module that is loaded already, and is closed again. The program
    // must not take this search's errors for its own.
    unsafe {
        let handle = libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        let found = (!handle.is_null()).then(|| {
            let found = libc::dlsym(handle, name.as_ptr());
            libc::dlclose(handle);
            found.cast_const()
        });
        libc::dlerror();
        found.filter(|found| !found.is_null())
    }
}

/// The OpenMP runtime that a library's file name or SONAME stands for. Python wheels carry renamed
/// copies, such as `libgomp-a34b3233.so.1`. A plugin of libgomp's is no runtime.
pub fn runtime_named(name: &[u8]) -> Option<&'static str> {
    let stem = name.split(|byte| b".-".contains(byte)).next()?;
    let known = ["libgomp", "libomp", "libomp5", "libiomp5", "libnvomp"];
    let runtime = known.into_iter().find(|it| it.as_bytes() == stem);
    runtime.filter(|_| !name.starts_with(b"libgomp-plugin-"))
}

/// The `PROT_*` flags that the loader has given the page at `page`, if that is part of a module.
pub(crate) fn protection(page: usize, page_size: usize) -> Option<c_int> {
    let base = library_at(page + page_size - 1)
        .or_else(|| library_at(page))?
        .dli_fbase;
    // SAFETY: a module begins with its file's header, which says where the program headers are.
    let headers = unsafe {
        let header = &*base.cast::<libc::Elf64_Ehdr>();
        let first = base
            .byte_add(header.e_phoff as usize)
            .cast::<libc::Elf64_Phdr>();
        std::slice::from_raw_parts(first, header.e_phnum.into())
    };
    let of_kind = |kind| headers.iter().filter(move |it| it.p_type == kind);
    let page_of = |address: u64| address as usize & !(page_size - 1);
    let page = page - base.addr() + page_of(of_kind(libc::PT_LOAD).next()?.p_vaddr);
    let end = |it: &libc::Elf64_Phdr| it.p_vaddr + it.p_memsz;
    if of_kind(libc::PT_GNU_RELRO).any(|it| (page_of(it.p_vaddr)..page_of(end(it))).contains(&page))
    {
        return Some(libc::PROT_READ);
    }
    let segment = of_kind(libc::PT_LOAD)
        .rfind(|it| (page_of(it.p_vaddr)..end(it) as usize).contains(&page))?;
    let flags = [
        (libc::PF_R, libc::PROT_READ),
        (libc::PF_W, libc::PROT_WRITE),
        (libc::PF_X, libc::PROT_EXEC),
    ];
    Some(
        flags
            .iter()
            .filter(|it| segment.p_flags & it.0 != 0)
            .map(|it| it.1)
            .sum(),
    )
}
