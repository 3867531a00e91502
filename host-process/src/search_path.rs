//! The folders in which the loader looks for a module's libraries.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{ptr, slice};

/// `Dl_serinfo`, which is followed by the folders and then by their names.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Header {
    bytes: usize,
    count: u32,
}

#[repr(C)]
struct Folder(*const c_char, u32);

/// Those of the module that contains `address`. The loader's cache is no folder.
pub fn of(address: usize) -> Vec<PathBuf> {
    const LINK_MAP: c_int = 2;
    let (address, mut info) = (address as *const c_void, MaybeUninit::uninit());
    let (mut module, mut header) = (ptr::null_mut(), Header::default());
    // SAFETY: a link map is a handle. The second `dlinfo` gets as many bytes as the first asks for,
    // beginning with its answer.
    unsafe {
        if libc::dladdr1(address, info.as_mut_ptr(), &raw mut module, LINK_MAP) == 0
            || libc::dlinfo(module, libc::RTLD_DI_SERINFOSIZE, (&raw mut header).cast()) != 0
        {
            return Vec::new();
        }
        let mut answer = vec![header; header.bytes.div_ceil(size_of::<Header>()) + 1];
        libc::dlinfo(module, libc::RTLD_DI_SERINFO, answer.as_mut_ptr().cast());
        let folders = slice::from_raw_parts(answer.as_ptr().add(1).cast(), header.count as usize);
        let path = |it: &Folder| OsStr::from_bytes(CStr::from_ptr(it.0).to_bytes()).into();
        folders.iter().map(path).collect()
    }
}
