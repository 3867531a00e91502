//! Whole zeroed pages from the kernel, for the traits that `malloc` cannot honour.

use std::ffi::{c_int, c_uint, c_ulong};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use host_process::diagnostic;

use crate::settings::allocator::{Partition, Traits};

/// The most NUMA nodes that Linux supports.
const NODE_LIMIT: usize = 1024;
const WORD_BITS: usize = c_ulong::BITS as usize;
const MPOL_F_MEMS_ALLOWED: c_ulong = 4;

type NodeMask = [c_ulong; NODE_LIMIT / WORD_BITS];

pub fn map(length: usize, traits: &Traits) -> Option<NonNull<u8>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping disturbs nothing.
    let base = unsafe { libc::mmap(ptr::null_mut(), length, access, flags, -1, 0) };
    if base == libc::MAP_FAILED {
        return None;
    }
    let base = NonNull::new(base.cast::<u8>())?;
    lay_out(base.as_ptr(), length, traits.partition);
    if traits.pinned && !pin(base, length) {
        // SAFETY: mapped above, and not handed out.
        unsafe { unmap(base, length) };
        return None;
    }
    Some(base)
}

/// # Safety
/// `base` came from [`map`] with this `length`, and is not used again.
pub unsafe fn unmap(base: NonNull<u8>, length: usize) {
    // SAFETY: the caller's contract.
    unsafe { libc::munmap(base.as_ptr().cast(), length) };
}

fn pin(base: NonNull<u8>, length: usize) -> bool {
    static WARNED: AtomicBool = AtomicBool::new(false);
    // SAFETY: locking pages changes no memory.
    let pinned = unsafe { libc::mlock(base.as_ptr().cast(), length) } == 0;
    if !pinned && !WARNED.swap(true, Relaxed) {
        diagnostic::warn(format_args!("cannot pin {length} bytes; check `ulimit -l`"));
    }
    pinned
}

/// Tells the kernel which nodes the pages belong on. Where it will not listen, as in most
/// containers, the pages are still good memory.
fn lay_out(base: *mut u8, length: usize, partition: Partition) {
    match partition {
        Partition::Environment => {}
        Partition::Nearest => advise(base, length, libc::MPOL_PREFERRED, &[current_node()]),
        Partition::Interleaved => advise(base, length, libc::MPOL_INTERLEAVE, &allowed_nodes()),
        Partition::Blocked => {
            let nodes = allowed_nodes();
            let share = length
                .div_ceil(nodes.len().max(1))
                .next_multiple_of(host_process::page_size());
            for (offset, node) in (0..length).step_by(share).zip(nodes) {
                let length = share.min(length - offset);
                advise(
                    base.wrapping_add(offset),
                    length,
                    libc::MPOL_PREFERRED,
                    &[node],
                );
            }
        }
    }
}

fn advise(base: *mut u8, length: usize, policy: c_int, nodes: &[usize]) {
    let mut mask = NodeMask::default();
    for node in nodes.iter().filter(|&&node| node < NODE_LIMIT) {
        mask[node / WORD_BITS] |= 1 << (node % WORD_BITS);
    }
    // SAFETY: the kernel reads one bit fewer of `mask` than it is told, and changes no memory.
    unsafe {
        libc::syscall(
            libc::SYS_mbind,
            base,
            length,
            policy,
            &mask,
            NODE_LIMIT + 1,
            0,
        )
    };
}

fn current_node() -> usize {
    let mut node: c_uint = 0;
    // SAFETY: the kernel writes only `node`; the other arguments are null.
    unsafe { libc::syscall(libc::SYS_getcpu, 0usize, &raw mut node, 0usize) };
    node as usize
}

fn allowed_nodes() -> Vec<usize> {
    let mut mask = NodeMask::default();
    let (call, flags) = (libc::SYS_get_mempolicy, MPOL_F_MEMS_ALLOWED);
    // SAFETY: the kernel writes at most `NODE_LIMIT` bits of `mask`; the other pointers are null.
    unsafe { libc::syscall(call, 0usize, &raw mut mask, NODE_LIMIT + 1, 0usize, flags) };
    let is_allowed = |node: &usize| mask[node / WORD_BITS] >> (node % WORD_BITS) & 1 != 0;
    (0..NODE_LIMIT).filter(is_allowed).collect()
}
