//! Which run a process is in, and whether it is that run's first.

use crate::naming::{self, Pattern, RUN_VARIABLE, RunVariable, TRACE_VARIABLE};
use host_process::fork::Inherited;
use std::ffi::{CStr, c_char};
use std::os::unix::process::parent_id;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A forked child inherits it.
#[derive(Clone, Copy)]
pub struct Lineage {
    pub run: u64,
    /// The process that the trace's name is meant for.
    pub pid: u32,
    /// Whether that one began the run, or is the one that `gomprof run` launched.
    pub is_first: bool,
}

/// With whether the environment named a trace.
static AT_LOAD: Inherited<(Lineage, bool)> = Inherited::new();

/// Call it from a constructor. A process may start others long before its own first OpenMP call.
pub fn note_run(is_recorded: bool) {
    if is_recorded || RunVariable::current().is_some() {
        let (lineage, _) = AT_LOAD.get_or_init(|| (Lineage::join(), is_recorded));
        let path = std::env::var_os(TRACE_VARIABLE).unwrap_or_default();
        if let Ok(pattern) = Pattern::new(path.as_ref()) {
            super::crashes::expect_workers(&pattern, lineage.run);
        }
    }
}

impl Lineage {
    /// For a trace that starts now. A process that has put itself in another run is its first.
    pub fn current() -> Self {
        let (now, pid) = (RunVariable::current(), std::process::id());
        let is_same = |it: &&(Self, bool)| now.is_none_or(|now| now.run == it.0.run);
        match AT_LOAD.get().filter(is_same) {
            Some(&(lineage, true)) => lineage,
            Some(&(lineage, false)) => Self { pid, ..lineage },
            None => Self {
                is_first: true,
                ..Self::join()
            },
        }
    }

    /// If the process is in no run, it starts one for its children.
    fn join() -> Self {
        let variable = RunVariable::current().unwrap_or_else(|| {
            let variable = RunVariable {
                run: naming::new_run_id(),
                launcher: Some(parent_id()),
            };
            export(format!("{RUN_VARIABLE}={variable}\0").leak());
            variable
        });
        Self {
            run: variable.run,
            pid: std::process::id(),
            is_first: variable.launcher == Some(parent_id()),
        }
    }

    /// Whether the calling process is one that the first may kill when it has done its work.
    pub fn is_worker(&self) -> bool {
        !self.is_first || self.pid != std::process::id()
    }
}

/// Adds a variable by swapping in a new array. `setenv` may free the old one, while another
/// thread of the program is reading it.
fn export(entry: &'static str) {
    unsafe extern "C" {
        static environ: AtomicPtr<*const c_char>;
    }
    let mut entries = Vec::new();
    // SAFETY: `environ` is null or an array that ends with null. Like `getenv`, this relies on no
    // other thread changing it meanwhile. The new array and its strings are never freed.
    unsafe {
        let old = environ.load(Ordering::Acquire);
        while !old.is_null() && !(*old.add(entries.len())).is_null() {
            entries.push(*old.add(entries.len()));
        }
        let name = &entry.as_bytes()[..=RUN_VARIABLE.len()];
        entries.retain(|&other| !CStr::from_ptr(other).to_bytes().starts_with(name));
        entries.extend([entry.as_ptr().cast(), std::ptr::null()]);
        environ.store(entries.leak().as_mut_ptr(), Ordering::Release);
    }
}
