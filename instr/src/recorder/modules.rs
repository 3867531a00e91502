//! Notices the programs and libraries that the process has loaded.

use super::other_runtimes;
use crate::{Module, clock};
use host_process::fork::NoFork;
use host_process::modules::{self, Loaded};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Bounds the trace of a program that keeps swapping libraries.
const MOST_REPLACEMENTS: u32 = 100_000;
const NT_GNU_BUILD_ID: usize = 3;

#[derive(Default)]
pub struct Seen {
    /// The loader's, at the last look.
    generation: u64,
    /// The latest at each address, with the loader's name for it.
    modules: Vec<Module>,
    replacements: u32,
}

impl Seen {
    /// The modules that earlier calls did not find in their place. During a `fork` they are left for the next call.
    pub fn new_modules(&mut self) -> Vec<Module> {
        let mut modules = Vec::new();
        if let Some(no_fork) = NoFork::try_new() {
            let generation = modules::generation(&no_fork) + other_runtimes::generation();
            if std::mem::replace(&mut self.generation, generation) != generation {
                crate::unwind::forget_rules();
                modules::each(&no_fork, |loaded| modules.extend(describe(&loaded)));
            }
        }
        modules.retain(|module| self.add(module));
        for module in modules
            .iter_mut()
            .filter(|module| module.path.is_relative())
        {
            if let Some(path) = mapped_file(module.start) {
                module.path = path;
            }
        }
        modules
    }

    /// Returns whether it is new.
    fn add(&mut self, module: &Module) -> bool {
        let is_same = |it: &Module| {
            (it.start, &it.path, &it.build_id) == (module.start, &module.path, &module.build_id)
                && it.is_other_runtime == module.is_other_runtime
        };
        if self.modules.iter().any(is_same) {
            return false;
        }
        if self.replacements < MOST_REPLACEMENTS {
            let replaced = self
                .modules
                .extract_if(.., |it| it.start < module.end && module.start < it.end);
            self.replacements += replaced.count() as u32;
        }
        self.modules.push(module.clone());
        true
    }
}

fn describe(module: &Loaded) -> Option<Module> {
    let mapped = || module.segments(libc::PT_LOAD).map(|it| it.addresses);
    let start = mapped().map(|range| range.start).min()?;
    let end = mapped().map(|range| range.end).max()?;
    let is_mapped =
        |part: &Range<usize>| mapped().any(|it| it.start <= part.start && part.end <= it.end);
    let notes = module.segments(libc::PT_NOTE);
    let build_id = notes.filter(|it| is_mapped(&it.addresses)).find_map(|it| {
        let (first, length) = (it.addresses.start as *const u8, it.addresses.len());
        // SAFETY: the notes lie within a loaded segment.
        let notes = unsafe { std::slice::from_raw_parts(first, length) };
        build_id(notes, it.alignment.max(4))
    });
    let path = PathBuf::from(OsStr::from_bytes(module.name()));
    let has_started_threads = other_runtimes::has_started_threads(start as u64..end as u64);
    Some(Module {
        is_other_runtime: has_started_threads,
        has_started_threads,
        build_id: build_id.unwrap_or_default().to_vec(),
        path,
        start: start as u64,
        end: end as u64,
        bias: module.bias() as u64,
        found_at_ticks: Some(clock::now()),
    })
}

fn build_id(mut notes: &[u8], alignment: usize) -> Option<&[u8]> {
    loop {
        let word = |at: usize| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let (name_size, size, kind) = (word(0)?, word(4)?, word(8)?);
        let start = (12 + name_size).next_multiple_of(alignment);
        if kind == NT_GNU_BUILD_ID && notes.get(12..12 + name_size)? == b"GNU\0" {
            return notes.get(start..start + size);
        }
        notes = notes.get((start + size).next_multiple_of(alignment)..)?;
    }
}

/// The loader has no name for the program, and only a relative one for some libraries.
fn mapped_file(address: u64) -> Option<PathBuf> {
    // The kernel takes milliseconds over the whole list, and the vDSO has no file.
    // SAFETY: `getauxval` has no preconditions.
    (address != unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) }).then_some(())?;
    let maps = BufReader::new(File::open("/proc/thread-self/maps").ok()?);
    maps.split(b'\n').map_while(Result::ok).find_map(|line| {
        let (columns, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut bounds = str::from_utf8(columns).ok()?.split(['-', ' ']);
        let mut bound = || u64::from_str_radix(bounds.next()?, 16).ok();
        (bound()?..bound()?)
            .contains(&address)
            .then(|| OsStr::from_bytes(path).into())
    })
}
