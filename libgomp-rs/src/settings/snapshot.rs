//! What the program's own runtime would have seen: the variables and the CPUs at the moment that it
//! would have read them.
//!
//! Programs set `OMP_NUM_THREADS` for their children, or pin their main thread, and keep their own
//! teams. libgomp reads both as it loads. A preloaded library comes too early to tell by its own
//! loading, as Python may set a variable before it imports anything. So the moment is when a module
//! that needs libgomp appears. libomp reads the variables at its first call, and the CPUs when it
//! first needs them.

use std::ffi::{CStr, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use ctor::ctor;
use host_process::dynamic::{self, Module};
use host_process::fork::Inherited;

use super::clients::{self, Clients};
use super::{Place, machine};

type Variables = Vec<(OsString, OsString)>;

static VARIABLES: Inherited<Variables> = Inherited::new();
static CPUS: Inherited<Place> = Inherited::new();
/// Set by this library's constructor. Before that, the environment may not be there.
static IS_READY: AtomicBool = AtomicBool::new(false);

/// Those that a program may not change later. It may set this runtime's own until its first
/// OpenMP call, and libomp's until then if libgomp's were read first.
fn is_fixed(name: &[u8]) -> bool {
    let has = |prefix: &[u8]| name.starts_with(prefix);
    has(b"OMP_") || has(b"ACC_") || has(b"GOMP_") && !has(b"GOMP_RS_")
}

fn variables() -> &'static Variables {
    VARIABLES.get_or_init(copy_fixed_variables)
}

/// `std` would copy every variable, and leave the program's heap in a state that depends on them all.
fn copy_fixed_variables() -> Variables {
    unsafe extern "C" {
        static environ: AtomicPtr<*const c_char>;
    }
    // SAFETY: `environ` is null or an array of strings that ends with null. Like `getenv`, this
    // relies on no other thread changing it meanwhile.
    unsafe {
        let (mut variables, mut list) = (Variables::new(), environ.load(Relaxed));
        while !list.is_null() && !(*list).is_null() {
            let entry = CStr::from_ptr(*list).to_bytes();
            if is_fixed(entry) {
                variables.extend(name_and_value(entry));
            }
            list = list.add(1);
        }
        variables
    }
}

fn name_and_value(entry: &[u8]) -> Option<(OsString, OsString)> {
    let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
    let copy = |bytes| OsStr::from_bytes(bytes).to_owned();
    Some((copy(name), copy(&value[1..])))
}

/// Later changes to the environment will have no effect.
pub fn fix_variables() {
    variables();
}

pub fn variable(name: &str) -> Option<OsString> {
    if !is_fixed(name.as_bytes()) {
        return std::env::var_os(name);
    }
    let found = variables().iter().find(|(other, _)| other == name);
    found.map(|(_, value)| value.clone())
}

pub fn cpus() -> &'static Place {
    CPUS.get_or_init(machine::process_cpus)
}

/// Hears of a module whose constructors are about to run.
pub fn notice_module(module: Module) {
    if IS_READY.load(Relaxed) {
        clients::note(module);
        if Clients::so_far().libgomp {
            fix_variables();
            cpus();
        }
    }
}

#[ctor(unsafe)]
fn notice_earlier_modules() {
    IS_READY.store(true, Relaxed);
    // SAFETY: this is a constructor.
    unsafe { dynamic::modules() }.for_each(notice_module);
}
