//! What libgomp would have seen: the variables and the CPUs at the moment that it would have loaded.
//!
//! Programs set `OMP_NUM_THREADS` for their children, or pin their main thread, and keep their own
//! teams. A preloaded library comes too early to tell by its own loading, as Python may set a
//! variable before it imports anything. So the moment is when a module that needs libgomp appears.

use std::ffi::{CStr, OsString, c_char};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use super::{Place, machine};

pub struct Snapshot {
    variables: Vec<(OsString, OsString)>,
    pub cpus: Place,
}

impl Snapshot {
    fn take() -> Self {
        let is_wanted = |(name, _): &(OsString, _)| name.to_str().is_some_and(is_libgomps);
        Self {
            variables: std::env::vars_os().filter(is_wanted).collect(),
            cpus: machine::process_cpus(),
        }
    }

    /// A program may set this runtime's own variables until its first OpenMP call.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        if !is_libgomps(name) {
            return std::env::var_os(name);
        }
        let found = self.variables.iter().find(|(other, _)| other == name);
        found.map(|(_, value)| value.clone())
    }
}

fn is_libgomps(name: &str) -> bool {
    name.starts_with("OMP_") || name.starts_with("GOMP_") && !name.starts_with("GOMP_RS_")
}

/// From this library's constructor until there is a snapshot.
static IS_AWAITED: AtomicBool = AtomicBool::new(false);
static TAKEN: AtomicPtr<Snapshot> = AtomicPtr::new(ptr::null_mut());

/// One of the present, if the caller has reached the runtime without linking to it.
pub fn get() -> &'static Snapshot {
    IS_AWAITED.store(false, Relaxed);
    if TAKEN.load(Acquire).is_null() {
        TAKEN.store(Box::into_raw(Box::new(Snapshot::take())), Release);
    }
    // SAFETY: it is a box, which is never freed.
    unsafe { &*TAKEN.load(Acquire) }
}

/// # Safety
/// The loader is running constructors, so its list of modules stands still.
pub unsafe extern "C" fn notice_new_modules() {
    // SAFETY: the caller's contract.
    if IS_AWAITED.load(Relaxed) && unsafe { is_libgomp_needed() } {
        get();
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: unsafe extern "C" fn() = {
    unsafe extern "C" fn at_load() {
        IS_AWAITED.store(TAKEN.load(Relaxed).is_null(), Relaxed);
        // SAFETY: this is a constructor.
        unsafe { notice_new_modules() }
    }
    at_load
};

/// The start of `struct r_debug` in `<link.h>`.
#[repr(C)]
struct Loader {
    version: i32,
    first: *const Module,
}

/// The start of `struct link_map`.
#[repr(C)]
struct Module {
    bias: usize,
    name: *const c_char,
    /// Tags and their values, up to a tag of 0.
    dynamic: *const [usize; 2],
    next: *const Module,
}

/// `dl_iterate_phdr` would wait for a lock, whose holder may be waiting for this thread.
///
/// # Safety
/// As for [`notice_new_modules`].
unsafe fn is_libgomp_needed() -> bool {
    unsafe extern "C" {
        static _r_debug: Loader;
    }
    // SAFETY: the caller's contract.
    unsafe {
        std::iter::successors(_r_debug.first.as_ref(), |module| module.next.as_ref())
            .any(|module| module.needs(c"libgomp.so.1"))
    }
}

impl Module {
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
