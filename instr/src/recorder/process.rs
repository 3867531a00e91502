//! Facts about the recorded process.

use super::Settings;
use crate::naming::{self, RUN_VARIABLE};
use crate::{Launch, Process, clock};
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// An affinity mask for as many CPUs as Linux supports.
type CpuMask = [u64; 128];

/// The CPUs that the launcher gave the process, before anything in it pinned a thread.
static LAUNCH_CPUS: OnceLock<CpuMask> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = remember_launch_cpus;

extern "C" fn remember_launch_cpus() {
    let mut mask: CpuMask = [0; _];
    // SAFETY: the size is that of `mask`.
    if unsafe { libc::sched_getaffinity(0, size_of::<CpuMask>(), mask.as_mut_ptr().cast()) } == 0 {
        let _ = LAUNCH_CPUS.set(mask);
    }
}

/// Lets the calling thread run on any CPU that the process started with.
pub fn unpin() {
    if let Some(mask) = LAUNCH_CPUS.get() {
        // SAFETY: the size is that of `mask`.
        unsafe { libc::sched_setaffinity(0, size_of::<CpuMask>(), mask.as_ptr().cast()) };
    }
}

pub fn describe(settings: &Settings) -> Process {
    // Another library's constructor may start the recorder before ours has run.
    remember_launch_cpus();
    let launch = Launch::current();
    let words = LAUNCH_CPUS.get().into_iter().flatten();
    let mut cpu_mask: Vec<_> = words.flat_map(|word| word.to_le_bytes()).collect();
    while cpu_mask.pop_if(|byte| *byte == 0).is_some() {}
    Process {
        run: settings.run,
        pid: std::process::id(),
        rank: launch.rank,
        ranks: launch.ranks,
        job: launch.job,
        cpus: cpu_mask.iter().map(|byte| byte.count_ones()).sum(),
        cpu_mask,
        start_unix_nanoseconds: clock::nanoseconds(libc::CLOCK_REALTIME),
        detail: settings.options.detail,
        scheduler: settings.options.scheduler.into(),
        runtime_version: env!("CARGO_PKG_VERSION").into(),
        host: host_name(),
        command: std::env::args_os()
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
    }
}

fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length is within `name`.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name)
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The id of the run that the process is in. If it is in none, it starts one for its children.
pub fn join_run() -> u64 {
    let inherited = std::env::var(RUN_VARIABLE)
        .ok()
        .and_then(|id| id.parse().ok());
    inherited.unwrap_or_else(|| {
        let run = naming::new_run_id();
        export(format!("{RUN_VARIABLE}={run}\0").leak());
        run
    })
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
