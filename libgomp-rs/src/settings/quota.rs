//! The CPU quota of the process's cgroup.
//!
//! The standard library rounds it down, and leaves a container of 1.5 CPUs with one thread.

use std::fs;
use std::path::Path;

/// The threads that the quota calls for: rounded up, and at least two, since programs count on
/// their sections running side by side wherever there are two CPUs.
pub fn threads() -> Option<u32> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let cpus = groups.lines().filter_map(in_hierarchy).min()?;
    Some(u32::try_from(cpus).unwrap_or(u32::MAX).max(2))
}

/// The least quota of a group and those above it. A container may see only some of their folders.
fn in_hierarchy(line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
    let groups = Path::new(group.trim_start_matches('/')).ancestors();
    let root = Path::new("/sys/fs/cgroup");
    if controllers.is_empty() {
        return groups.filter_map(|it| version_2(&root.join(it))).min();
    }
    controllers.split(',').find(|&name| name == "cpu")?;
    let folders = groups.flat_map(|it| [controllers, "cpu"].map(|mount| root.join(mount).join(it)));
    folders.filter_map(|folder| version_1(&folder)).min()
}

fn version_2(folder: &Path) -> Option<u64> {
    let text = fs::read_to_string(folder.join("cpu.max")).ok()?;
    let (quota, period) = text.split_once(' ')?;
    cpus(quota, period)
}

fn version_1(folder: &Path) -> Option<u64> {
    let read = |name| fs::read_to_string(folder.join(name)).ok();
    cpus(&read("cpu.cfs_quota_us")?, &read("cpu.cfs_period_us")?)
}

/// No quota reads as `max` or `-1`.
fn cpus(quota: &str, period: &str) -> Option<u64> {
    let number = |text: &str| text.trim().parse::<u64>().ok().filter(|&it| it > 0);
    Some(number(quota)?.div_ceil(number(period)?))
}
