//! What Linux tells about the CPUs that this process may use.

use std::fs;
use std::path::{Path, PathBuf};

use host_process::affinity::{CpuMask, online_cpus};

use super::places::{self, Place, Unit};
use super::quota;

pub struct Machine {
    pub cpus: Place,
    /// How many of `cpus` are worth a thread under the cgroup's CPU quota.
    pub usable_cpus: u32,
    /// Whether it is safe to make system calls that libgomp would not.
    pub allows_any_call: bool,
    /// The CPUs that share a unit with a given one. Asked only when threads are to be bound.
    siblings: fn(Unit, u32) -> Option<Place>,
}

impl Machine {
    pub fn with_cpus(cpus: Place) -> Self {
        Self {
            usable_cpus: quota::threads().unwrap_or(u32::MAX).min(cpus.count()),
            cpus,
            allows_any_call: !host_process::seccomp::has_unknown_filter(),
            siblings: siblings_from_sysfs,
        }
    }

    /// Two sockets of two cores of two threads, numbered as Linux does, under a quota of 6 CPUs.
    #[cfg(test)]
    pub fn example() -> Self {
        Self {
            cpus: (0..8).collect(),
            usable_cpus: 6,
            allows_any_call: true,
            siblings: |unit, cpu| match unit {
                Unit::Cores => Some((0..8).filter(|other| other % 4 == cpu % 4).collect()),
                Unit::NumaDomains => None,
                _ => Some((0..8).filter(|other| other % 2 == cpu % 2).collect()),
            },
        }
    }

    pub fn narrowed(&self, cpus: Place) -> Self {
        Self {
            usable_cpus: self.usable_cpus.min(cpus.count()),
            cpus,
            ..*self
        }
    }

    /// One place for each hardware thread, sorted by socket, core and thread. The innermost
    /// `promoted` of those come first instead, innermost first.
    pub fn threads_in_order(&self, promoted: usize) -> Vec<Place> {
        let mut threads = Vec::new();
        for (socket, cpus) in self.places(Unit::Sockets).iter().enumerate() {
            for (core, cpus) in self.split(cpus, Unit::Cores).iter().enumerate() {
                threads.extend(cpus.cpus().iter().enumerate().map(
                    |(thread, &cpu)| match promoted {
                        0 => ([socket, core, thread], cpu),
                        1 => ([thread, socket, core], cpu),
                        _ => ([thread, core, socket], cpu),
                    },
                ));
            }
        }
        threads.sort_unstable();
        threads
            .iter()
            .map(|&(_, cpu)| Place::from_iter([cpu]))
            .collect()
    }

    /// One place for each `unit`, with neighbours in the hardware next to each other.
    pub fn places(&self, unit: Unit) -> Vec<Place> {
        let enclosing = match unit {
            Unit::Threads => self.places(Unit::Cores),
            Unit::Cores => self.places(Unit::Sockets),
            _ => vec![self.cpus.clone()],
        };
        let groups = enclosing.iter().flat_map(|cpus| self.split(cpus, unit));
        groups.collect()
    }

    pub fn split(&self, cpus: &Place, unit: Unit) -> Vec<Place> {
        // Where sysfs is hidden, each CPU is a core and the larger units span the machine.
        split_by(cpus, |cpu| {
            let alone = || Some(Place::from_iter([cpu]));
            match unit {
                Unit::Threads => alone(),
                Unit::Cores => (self.siblings)(unit, cpu).or_else(alone),
                _ => (self.siblings)(unit, cpu),
            }
        })
    }
}

/// The hardware threads of the core that has `cpu`.
pub fn core_of(cpu: u32) -> Option<Place> {
    siblings_from_sysfs(Unit::Cores, cpu)
}

/// Whether more threads are ready to run, in all processes, than the machine has CPUs. So it is
/// taken to be if Linux does not tell.
pub fn has_more_threads_than_cpus() -> bool {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let ready = load.split([' ', '/']).nth(3).and_then(|it| it.parse().ok());
    ready.is_none_or(|ready: i64| ready > online_cpus())
}

/// `cpus` by last-level cache, each with a number for its NUMA node. It reads one file for each cache.
pub fn caches(cpus: &Place) -> Vec<(u32, Place)> {
    let last_level = (cpus.cpus().first()).and_then(|&cpu| last_level_cache(&folder_of(cpu)));
    let in_cache = |cpu| {
        let cache = folder_of(cpu)
            .join("cache")
            .join(last_level.as_ref()?.file_name()?);
        read_cpu_list(&cache.join("shared_cpu_list"))
    };
    let nodes = split_by(cpus, |cpu| siblings_from_sysfs(Unit::NumaDomains, cpu));
    let of_node = |(node, cpus)| (split_by(&cpus, in_cache).into_iter()).map(move |it| (node, it));
    (0..).zip(nodes).flat_map(of_node).collect()
}

/// A CPU whose `siblings` are unknown goes with all that are left.
fn split_by(cpus: &Place, siblings: impl Fn(u32) -> Option<Place>) -> Vec<Place> {
    let mut groups = Vec::new();
    let mut rest = cpus.clone();
    while let Some(&cpu) = rest.cpus().first() {
        let siblings = siblings(cpu).unwrap_or_else(|| rest.clone());
        let group = rest.filtered(|other| other == cpu || siblings.contains(other));
        rest = rest.filtered(|other| !group.contains(other));
        groups.push(group);
    }
    groups
}

fn folder_of(cpu: u32) -> PathBuf {
    format!("/sys/devices/system/cpu/cpu{cpu}").into()
}

fn last_level_cache(cpu: &Path) -> Option<PathBuf> {
    entries(&cpu.join("cache"), "index").max_by_key(|cache| cache_level(cache))
}

fn siblings_from_sysfs(unit: Unit, cpu: u32) -> Option<Place> {
    let folder = folder_of(cpu);
    let file = match unit {
        Unit::Threads => return None,
        Unit::Cores => folder.join("topology/thread_siblings_list"),
        Unit::Sockets => folder.join("topology/core_siblings_list"),
        Unit::NumaDomains => entries(&folder, "node").next()?.join("cpulist"),
        Unit::LastLevelCaches => last_level_cache(&folder)?.join("shared_cpu_list"),
    };
    read_cpu_list(&file)
}

fn read_cpu_list(file: &Path) -> Option<Place> {
    let cpus = places::parse_cpu_list(&fs::read_to_string(file).ok()?)?;
    Some(cpus.into_iter().collect())
}

fn entries(folder: &Path, prefix: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
}

fn cache_level(cache: &Path) -> Option<u32> {
    let level = fs::read_to_string(cache.join("level")).ok()?;
    level.trim().parse().ok()
}

pub fn thread_cpus() -> Option<Place> {
    CpuMask::of_this_thread().map(|mask| mask.cpus().collect())
}

/// The main thread's mask. The calling thread may have a narrower one.
pub fn process_cpus() -> Place {
    let cpus = CpuMask::of_process().map(|mask| mask.cpus().collect());
    cpus.unwrap_or_else(|| {
        // SAFETY: `sysconf` has no preconditions.
        let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
        (0..online.max(1) as u32).collect()
    })
}

pub fn cpus_at_load() -> Option<Place> {
    CpuMask::at_load().map(|mask| mask.cpus().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_of_this_machine_divides_its_cpus() {
        let machine = Machine::with_cpus(process_cpus());
        assert!((1..=machine.cpus.count()).contains(&machine.usable_cpus));
        for &(name, unit) in places::UNITS {
            let places = machine.places(unit);
            let mut cpus: Vec<u32> = places.iter().flat_map(Place::cpus).copied().collect();
            cpus.sort_unstable();
            assert_eq!(cpus, machine.cpus.cpus(), "{name}");
        }
    }

    #[test]
    fn each_cpu_is_in_one_cache_of_one_node() {
        let (all, caches) = (process_cpus(), caches(&process_cpus()));
        let mut cpus: Vec<u32> = caches.iter().flat_map(|it| it.1.cpus()).copied().collect();
        cpus.sort_unstable();
        assert_eq!(cpus, all.cpus());
        assert!(caches.is_sorted_by_key(|it| it.0));
    }

    #[test]
    fn binding_by_another_runtime_does_not_shrink_the_machine() {
        let all = cpus_at_load().expect("the process has a mask");
        let first = Machine::with_cpus(all.clone()).places(Unit::Threads)[0].clone();
        let bound = |name: &str| (name == "OMP_PROC_BIND").then(|| "true".into());
        let cpus = |lookup| crate::settings::read_unpinned(lookup, first.clone()).0;
        assert_eq!(cpus(&bound).available_cpus, all.count());
        // With no binding asked for, it was the program that narrowed its mask.
        assert_eq!(cpus(&|_| None).available_cpus, 1);
    }
}
