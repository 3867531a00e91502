//! What an archive's events refer to: its clock, hosts, ranks, threads and regions.

use super::library::{Handle, Library, handle};
use super::{Archive, WORLD};
use crate::events::EventKind;
use crate::report::Site;
use std::collections::HashMap;
use std::ffi::CString;
use std::io;

const UNDEFINED: u32 = u32::MAX;
const PARADIGM_OPENMP: u8 = 3;
const PARADIGM_MPI: u8 = 4;
const ROLE_FUNCTION: u8 = 1;
const ROLE_PARALLEL: u8 = 5;
const ROLE_BARRIER: u8 = 15;
const ROLE_TASK: u8 = 20;
const PROCESS: u8 = 1;
const CPU_THREAD: u8 = 1;
const GROUP_OF_LOCATIONS: u8 = 4;
const GROUP_OF_RANKS: u8 = 5;

/// Comes after the last event.
pub fn write(archive: &Archive, sites: &[Site]) -> io::Result<()> {
    let (library, at) = (archive.library, archive.handle);
    // SAFETY: the archive is open, and the calls come in the order that OTF2 asks for.
    let writer = unsafe {
        library.check((library.close_event_files)(at))?;
        // Readers expect a file of local definitions for each location, even an empty one.
        library.check((library.open_definition_files)(at))?;
        for lane in 0..archive.event_counts.len() {
            let writer = handle((library.definition_writer)(at, lane as u64))?;
            library.check((library.close_definition_writer)(at, writer))?;
        }
        library.check((library.close_definition_files)(at))?;
        let writer = handle((library.global_writer)(at))?;
        // Rounding may put an event just past its rank's end.
        let length = archive.job.duration_nanoseconds().saturating_add(10);
        library.check((library.clock)(writer, 1_000_000_000, 0, length, u64::MAX))?;
        writer
    };
    let mut definitions = Definitions {
        library,
        writer,
        strings: HashMap::new(),
    };
    definitions.regions(archive, sites)?;
    definitions.locations(archive)?;
    definitions.world(archive)
}

/// `writer` is open.
struct Definitions<'a> {
    library: &'a Library,
    writer: Handle,
    strings: HashMap<String, u32>,
}

impl Definitions<'_> {
    fn string(&mut self, text: &str) -> io::Result<u32> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let id = self.strings.len() as u32;
        self.strings.insert(text.into(), id);
        let text = CString::new(text.replace('\0', " "))?;
        // SAFETY: the type's invariant.
        let code = unsafe { (self.library.string)(self.writer, id, text.as_ptr()) };
        self.library.check(code).map(|()| id)
    }

    fn regions(&mut self, archive: &Archive, sites: &[Site]) -> io::Result<()> {
        let mut regions = Vec::from_iter(&archive.regions);
        regions.sort_unstable_by_key(|&(_, id)| id);
        for (&(kind, site), &id) in regions {
            let Site { name, location, .. } = &sites[site as usize];
            let (paradigm, role) = match kind {
                EventKind::Mpi => (PARADIGM_MPI, ROLE_FUNCTION),
                EventKind::Parallel | EventKind::ImplicitTask => (PARADIGM_OPENMP, ROLE_PARALLEL),
                EventKind::Barrier => (PARADIGM_OPENMP, ROLE_BARRIER),
                _ if kind.runs_task() => (PARADIGM_OPENMP, ROLE_TASK),
                _ => (PARADIGM_OPENMP, ROLE_FUNCTION),
            };
            // Tools know MPI's calls by their bare names.
            let name = match (kind, &location.function) {
                (EventKind::Mpi, Some(call)) => self.string(call)?,
                _ => self.string(&format!("{} {name}", kind.name()))?,
            };
            let about = self.string("")?;
            let file = self.string(location.file.as_deref().unwrap_or(""))?;
            let (line, write) = (location.line.unwrap_or(0), self.library.region);
            // SAFETY: the type's invariant.
            self.library.check(unsafe {
                write(
                    self.writer,
                    id,
                    name,
                    name,
                    about,
                    role,
                    paradigm,
                    0,
                    file,
                    line,
                    line,
                )
            })?;
        }
        Ok(())
    }

    fn locations(&mut self, archive: &Archive) -> io::Result<()> {
        let (library, writer) = (self.library, self.writer);
        let (machine, node) = (self.string("machine")?, self.string("node")?);
        let mut hosts = HashMap::new();
        // SAFETY: the type's invariant.
        unsafe {
            library.check((library.node)(writer, 0, machine, machine, UNDEFINED))?;
            for (member, process) in archive.job.members.iter().zip(0..) {
                let unused = hosts.len() as u32 + 1;
                let host = *hosts.entry(&member.host).or_insert(unused);
                if host == unused {
                    let name = self.string(&member.host)?;
                    library.check((library.node)(writer, host, name, node, 0))?;
                }
                let name = self.string(&match member.pid {
                    Some(pid) => format!("Process {pid}"),
                    None => format!("MPI Rank {}", member.rank),
                })?;
                library.check((library.process)(
                    writer, process, name, PROCESS, host, UNDEFINED,
                ))?;
                for (number, lane) in member.lanes.clone().enumerate() {
                    let name = self.string(&format!("thread {number}"))?;
                    let (events, lane) = (archive.event_counts[lane], lane as u64);
                    let code = (library.location)(writer, lane, name, CPU_THREAD, events, process);
                    library.check(code)?;
                }
            }
        }
        Ok(())
    }

    fn world(&mut self, archive: &Archive) -> io::Result<()> {
        let (library, writer) = (self.library, self.writer);
        let members = &archive.job.members;
        let first_lanes = members.iter().map(|it| it.lanes.start as u64).collect();
        let ranks: Vec<u64> = (0..members.len() as u64).collect();
        let (name, count) = (self.string("MPI_COMM_WORLD")?, members.len() as u32);
        for (id, kind, list) in [
            (0, GROUP_OF_LOCATIONS, first_lanes),
            (1, GROUP_OF_RANKS, ranks),
        ] {
            // SAFETY: the type's invariant. The list has `count` members.
            library.check(unsafe {
                (library.group)(
                    writer,
                    id,
                    name,
                    kind,
                    PARADIGM_MPI,
                    0,
                    count,
                    list.as_ptr(),
                )
            })?;
        }
        // SAFETY: the type's invariant.
        library.check(unsafe { (library.comm)(writer, WORLD, name, 1, UNDEFINED, 0) })
    }
}
