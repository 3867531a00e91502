//! What GCC's plugins ask of libgomp.

use std::ffi::{CStr, c_char, c_int, c_void};

use host_process::diagnostic;

use super::maps::MapList;
use crate::device::{self, reverse::Caller};
use crate::settings;

fn checked(memory: *mut c_void, size: usize) -> *mut c_void {
    if memory.is_null() && size != 0 {
        diagnostic::out_of_memory(size);
    }
    memory
}

export!(only "GOMP_PLUGIN_malloc", "GOMP_PLUGIN_1.0", allocate);
extern "C" fn allocate(size: usize) -> *mut c_void {
    // SAFETY: `malloc` has no preconditions.
    checked(unsafe { libc::malloc(size) }, size)
}

export!(only "GOMP_PLUGIN_malloc_cleared", "GOMP_PLUGIN_1.0", allocate_zeroed);
extern "C" fn allocate_zeroed(size: usize) -> *mut c_void {
    // SAFETY: `calloc` has no preconditions.
    checked(unsafe { libc::calloc(1, size) }, size)
}

export!(only "GOMP_PLUGIN_realloc", "GOMP_PLUGIN_1.0", reallocate);
/// # Safety
/// As for `realloc`.
unsafe extern "C" fn reallocate(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller's contract.
    checked(unsafe { libc::realloc(memory, size) }, size)
}

// These are in plugin.c, which calls the four functions below with a C string.
unsafe extern "C" {
    fn gomp_rs_plugin_debug(kind: c_int, format: *const c_char, ...);
    fn gomp_rs_plugin_error(format: *const c_char, ...);
    fn gomp_rs_plugin_fatal(format: *const c_char, ...);
}

export!(only "GOMP_PLUGIN_debug", "GOMP_PLUGIN_1.0", gomp_rs_plugin_debug);
export!(only "GOMP_PLUGIN_error", "GOMP_PLUGIN_1.0", gomp_rs_plugin_error);
export!(only "GOMP_PLUGIN_fatal", "GOMP_PLUGIN_1.0", gomp_rs_plugin_fatal);

internal!("gomp_rs_plugin_debugs", debugs);
extern "C" fn debugs() -> c_int {
    settings::debugs_plugins().into()
}

internal!("gomp_rs_plugin_print_debug", print_debug);
unsafe extern "C" fn print_debug(text: *const c_char) {
    // SAFETY: plugin.c passes a C string.
    diagnostic::print(unsafe { CStr::from_ptr(text) }.to_bytes());
}

/// # Safety
/// `text` is a C string.
unsafe fn one_line(text: *const c_char) -> String {
    // SAFETY: the caller's contract.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    text.trim().replace('\n', "; ")
}

internal!("gomp_rs_plugin_print_error", print_error);
unsafe extern "C" fn print_error(text: *const c_char) {
    // SAFETY: plugin.c passes a C string.
    diagnostic::warn(format_args!("GCC's plugin: {}", unsafe { one_line(text) }));
}

internal!("gomp_rs_plugin_print_fatal", print_fatal);
unsafe extern "C" fn print_fatal(text: *const c_char) -> ! {
    // SAFETY: plugin.c passes a C string.
    device::stop_within_plugin(&unsafe { one_line(text) })
}

export!(only "GOMP_PLUGIN_target_rev", "GOMP_PLUGIN_1.4", reverse_offload);
/// # Safety
/// The three arrays are a map list on the device, for the region that it calls `function`.
unsafe extern "C" fn reverse_offload(
    function: usize,
    count: usize,
    addresses: usize,
    sizes: usize,
    kinds: usize,
    device: i32,
    queue: usize,
) {
    // SAFETY: the caller's contract.
    let run = |caller: Caller| unsafe {
        let mut addresses = caller.read(addresses, count)?;
        let (sizes, kinds) = (
            caller.read(sizes, count)?,
            caller.read::<u16>(kinds, count)?,
        );
        let list = MapList {
            count,
            addresses: addresses.as_mut_ptr(),
            sizes: sizes.as_ptr(),
            kinds: kinds.as_ptr(),
        };
        caller.run(function, &list.decode())
    };
    if let Err(error) = Caller::new(device, queue).and_then(run) {
        device::stop_within_plugin(&format!("in a region for the host, {error}"));
    }
}

// No thread has a state for OpenACC on a GPU, and that tells a plugin to skip OpenACC's profiling.
export!(only "GOMP_PLUGIN_acc_thread", "GOMP_PLUGIN_1.0", no_thread);
export!(only "GOMP_PLUGIN_goacc_thread", "GOMP_PLUGIN_1.3", no_thread);
extern "C" fn no_thread() -> usize {
    0
}

// A plugin calls these only from functions that this runtime never calls.
export!(only "GOMP_PLUGIN_async_unmap_vars", "GOMP_PLUGIN_1.0", unexpected);
export!(only "GOMP_PLUGIN_target_task_completion", "GOMP_PLUGIN_1.1", unexpected);
export!(only "GOMP_PLUGIN_acc_default_dim", "GOMP_PLUGIN_1.2", unexpected);
export!(only "GOMP_PLUGIN_goacc_profiling_dispatch", "GOMP_PLUGIN_1.3", unexpected);
extern "C" fn unexpected() -> ! {
    device::stop_within_plugin("it has answered a call that this runtime never made")
}
