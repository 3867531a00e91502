//! Hears of a few calls of the C library's, in a process that is going to be recorded.
//!
//! Exporting them would affect every program, so the modules that call them are changed instead.

use host_process::dynamic::{self, Module};
use host_process::private_heap::Scope;
use instr::recorder;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const C_LIBRARY: &[u8] = b"libc.so.6";

static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// For the modules that are there, and all later ones.
///
/// # Safety
/// The loader is running constructors.
pub(super) unsafe fn start() {
    IS_WANTED.store(true, Relaxed);
    // SAFETY: the caller's contract.
    unsafe { dynamic::modules() }.for_each(notice_module);
}

/// For a trace that the program starts itself, when the loader's list may be changing. It reaches
/// the program, the libraries that come before the C library, and those that are loaded later.
pub(super) fn start_late() {
    if !IS_WANTED.swap(true, Relaxed) {
        // SAFETY: those are never unloaded, and the walk goes no further.
        let first = unsafe { dynamic::modules() }.take_while(|it| it.soname() != C_LIBRARY);
        first
            .clone()
            .for_each(|module| redirect(module, first.clone()));
    }
}

pub fn notice_module(module: Module) {
    if IS_WANTED.load(Relaxed) {
        redirect(module, module.all());
    }
}

/// `others` are the modules that may have wrappers of their own.
fn redirect<'a>(module: Module<'a>, others: impl Iterator<Item = Module<'a>> + Clone) {
    let _heap = Scope::enter();
    // A sanitizer's own wrapper must not be passed over.
    let is_unwrapped =
        |name| !(others.clone()).any(|it| it.soname() != C_LIBRARY && it.defines(name));
    for import in module.imports().filter(|_| !module.is_own()) {
        let wrapper = match import.name {
            b"_exit" | b"_Exit" => Some(exit_at_once as *const ()),
            b"sigaltstack" => Some(set_alternate_stack as _),
            name => super::exec::wrapper(name).or_else(|| super::child_waits::wrapper(name)),
        };
        if let Some(wrapper) = wrapper.filter(|_| is_unwrapped(import.name)) {
            // SAFETY: each wrapper has the effect of its function, and no other on the program.
            let _ = unsafe { module.redirect_calls(import.name, wrapper) };
        }
    }
}

/// Forked workers end so, as those of Python's `multiprocessing` do.
extern "C" fn exit_at_once(status: c_int) -> ! {
    recorder::have_flusher_finish();
    loop {
        // SAFETY: the call ends the process.
        unsafe { libc::syscall(libc::SYS_exit_group, status) };
    }
}

unsafe extern "C" fn set_alternate_stack(new: Option<&libc::stack_t>, old: usize) -> c_int {
    new.inspect(|stack| recorder::notice_alternate_stack(stack));
    // SAFETY: the arguments are the program's.
    unsafe { libc::syscall(libc::SYS_sigaltstack, new, old) as c_int }
}
