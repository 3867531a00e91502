//! Facts about the recorded process.

use super::Settings;
use crate::{Launch, Process, clock};
use host_process::affinity::CpuMask;
use host_process::fork::Inherited;
use std::ffi::CStr;

pub fn describe(settings: &Settings) -> Process {
    let launch = Launch::current();
    let cpu_mask = CpuMask::at_load().map_or_else(Vec::new, CpuMask::to_bytes);
    Process {
        run: settings.lineage.run,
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
        command: save_command().to_vec(),
    }
}

/// The program and its arguments as they were at the first call. Programs such as those that use
/// `strtok` write to theirs.
pub fn save_command() -> &'static [String] {
    static COMMAND: Inherited<Vec<String>> = Inherited::new();
    let words = || std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    COMMAND.get_or_init(|| words().collect())
}

pub fn thread_id() -> u32 {
    // SAFETY: the call has no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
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
