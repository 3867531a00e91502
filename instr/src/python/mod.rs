//! Reads the calling thread's Python frames, for its call stacks.
//!
//! A walk may interrupt any code, and its thread need not hold the GIL. So it follows CPython's own
//! structures, and calls only two functions that read a word each. Only a frame's own thread changes
//! it, and the names and line table of its code never change.

mod layout;
mod line_table;
mod memory;
mod objects;
mod walker;

pub(crate) use memory::Copies;
pub(crate) use walker::Walker;

use host_process::fork::NoFork;
use host_process::{dynamic, modules};
use layout::Layout;
use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

struct Interpreter {
    layout: &'static Layout,
    /// Those of the module that it is in.
    addresses: Range<u64>,
    code_type: u64,
    this_threads_state: unsafe extern "C" fn() -> u64,
    /// That function then reads a library's thread-local, and so may call `malloc`.
    is_state_in_library: bool,
    is_finalizing: unsafe extern "C" fn() -> c_int,
}

/// Set while the runtime is loaded.
static INTERPRETER: OnceLock<Interpreter> = OnceLock::new();
/// The main thread's state, or 0. It may be outdated, and is only ever read through [`Copies`].
static MAIN_STATE: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// A signal handler must not name it, since that may call `malloc`.
    static SPAN_NAME: AtomicU32 = const { AtomicU32::new(0) };
}

/// The calling thread's stacks are from now on within the span with that name's id, or none for 0.
pub fn set_span(name: u32) {
    SPAN_NAME.with(|it| it.store(name, Relaxed));
}

/// Call it as a thread begins to be recorded.
pub(crate) fn notice_thread() {
    // SAFETY: the call has no arguments.
    let is_main = || unsafe { libc::syscall(libc::SYS_gettid) } == i64::from(std::process::id());
    if let Some(interpreter) = INTERPRETER.get().filter(|_| is_main()) {
        MAIN_STATE.store(interpreter.thread_state().unwrap_or(0), Relaxed);
    }
}

/// An interpreter that is loaded later goes unnoticed.
///
/// # Safety
/// The loader is running constructors.
pub unsafe fn find_interpreter() {
    // A search by the loader that fails would allocate from the program's heap.
    // SAFETY: the caller's contract.
    let found = unsafe { dynamic::modules() }.find(|it| it.defines(b"Py_GetVersion"));
    if let Some(interpreter) = found.and_then(Interpreter::in_module) {
        INTERPRETER.get_or_init(|| interpreter);
    }
}

impl Interpreter {
    fn in_module(module: dynamic::Module) -> Option<Self> {
        let function = |name: &str| Some(module.functions_named(name.as_bytes()).next()?.address());
        let version = function("Py_GetVersion")?;
        let state = function("PyGILState_GetThisThreadState")?;
        let is_finalizing = function("Py_IsFinalizing").or_else(|| function("_Py_IsFinalizing"))?;
        // SAFETY: the functions have these types, and may be called before Python has started. The
        // search also keeps the module loaded for as long as this one is.
        unsafe {
            let text = transmute::<usize, unsafe extern "C" fn() -> *const c_char>(version)();
            let layout = Layout::of(CStr::from_ptr(text).to_str().ok()?)?;
            Some(Self {
                layout,
                is_state_in_library: layout.has_thread_local_state && !module.soname().is_empty(),
                addresses: module_around(version)?,
                code_type: libc::dlsym(libc::RTLD_DEFAULT, c"PyCode_Type".as_ptr()) as u64,
                this_threads_state: transmute::<usize, unsafe extern "C" fn() -> u64>(state),
                is_finalizing: transmute::<usize, unsafe extern "C" fn() -> c_int>(is_finalizing),
            })
            .filter(|it| it.code_type != 0)
        }
    }

    /// Finalization frees the states of threads that are still running.
    #[inline]
    fn thread_state(&self) -> Option<u64> {
        // SAFETY: any thread may call these at any time.
        let state = unsafe { ((self.is_finalizing)() == 0).then(|| (self.this_threads_state)()) };
        state.filter(|&it| it != 0)
    }
}

fn module_around(address: usize) -> Option<Range<u64>> {
    let mut found = None;
    modules::each(&NoFork::new(), |module| {
        let segments = || module.segments(libc::PT_LOAD).map(|it| it.addresses);
        if segments().any(|it| it.contains(&address)) {
            found = segments().reduce(|all, next| all.start..next.end);
        }
    });
    found.map(|it| it.start as u64..it.end as u64)
}
