//! What libgomp would have seen: the variables and the CPUs at the moment that it would have loaded.
//!
//! Programs set `OMP_NUM_THREADS` for their children, or pin their main thread, and keep their own
//! teams. A preloaded library comes too early to tell by its own loading, as Python may set a
//! variable before it imports anything. So the moment is when a module that needs libgomp appears.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ctor::ctor;
use host_process::fork::Inherited;
use host_process::modules;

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
static TAKEN: Inherited<Snapshot> = Inherited::new();

/// One of the present, if the caller has reached the runtime without linking to it.
pub fn get() -> &'static Snapshot {
    IS_AWAITED.store(false, Relaxed);
    TAKEN.get_or_init(Snapshot::take)
}

/// # Safety
/// The loader is running constructors, so its list of modules stands still.
pub unsafe extern "C" fn notice_new_modules() {
    // SAFETY: the caller's contract.
    if IS_AWAITED.load(Relaxed) && unsafe { modules::is_needed(c"libgomp.so.1") } {
        get();
    }
}

#[ctor(unsafe)]
fn await_libgomps_users() {
    IS_AWAITED.store(TAKEN.get().is_none(), Relaxed);
    // SAFETY: this is a constructor.
    unsafe { notice_new_modules() }
}
