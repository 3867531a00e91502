//! Leads the calls that MPI 4 added to the layer, once a library that has them is loaded.
//!
//! The layer must not define their names: programs such as mpi4py ask the loader whether the library
//! has them, and would be told that an older one does.

use super::Entry;
use host_process::diagnostic;
use host_process::dynamic::{self, Module};
use std::ffi::{CStr, c_char};
use std::sync::atomic::Ordering::{Relaxed, Release};

/// The layer's `struct newer_call`.
#[repr(C)]
struct NewerCall {
    symbol: *const c_char,
    stand_in: usize,
    entry: &'static Entry,
}

type List = unsafe extern "C" fn(count: &mut usize) -> *const NewerCall;
const LIST: &[u8] = b"gomp_rs_mpi_newer_calls";

pub fn notice_module(library: Module) {
    if !library.defines(b"PMPI_Send_c") && !library.defines(b"PMPI_Isendrecv") {
        return;
    }
    let Some(list) = library.all().find_map(|it| it.functions_named(LIST).next()) else {
        return;
    };
    // SAFETY: the layer has been relocated, and the function gives a constant table.
    let calls = unsafe {
        let mut count = 0;
        let first = std::mem::transmute::<usize, List>(list.address())(&mut count);
        std::slice::from_raw_parts(first, count)
    };
    let (mut patches, mut moves) = (Vec::new(), Vec::new());
    for call in calls {
        // SAFETY: the layer gives a string literal.
        let name = unsafe { CStr::from_ptr(call.symbol) }.to_bytes();
        let Some(theirs) = library.functions_named(name).next() else {
            continue;
        };
        // As with the layer's other calls, the first library that has one is the program's.
        let next = theirs.address() as *mut _;
        if (call
            .entry
            .next
            .compare_exchange(std::ptr::null_mut(), next, Release, Relaxed))
        .is_ok()
        {
            patches.push(theirs.redirect(call.stand_in));
            moves.push((name, theirs.address(), call.stand_in));
        }
    }
    let is_mpis = |name: &[u8]| name.starts_with(b"MPI_") || name.starts_with(b"PMPI_");
    let callers = (library.all()).filter(|module| module.imports().any(|it| is_mpis(it.name)));
    for binding in callers.flat_map(Module::bindings) {
        let bound = (binding.symbol.name, binding.target());
        let moved = moves.iter().find(|it| it.1 == bound.1 && it.0 == bound.0);
        patches.extend(moved.map(|it| binding.redirect(it.2)));
    }
    // SAFETY: each stand-in makes the call that it replaces.
    if let Err(error) = unsafe { dynamic::apply(patches) } {
        diagnostic::warn(format_args!(
            "the calls that MPI 4 added may not be recorded: {error}"
        ));
    }
}
