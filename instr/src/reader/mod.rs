//! Reads a trace: its metadata at once, and its records as a stream.

mod ending;
mod lane;
mod merge;
mod recovery;
mod scan;

pub use lane::Record;
pub use merge::Records;
pub use recovery::copy_finished;
pub(crate) use recovery::recover;
pub(crate) use scan::check_preamble;

use crate::format::chunk::{Header, Moment, content};
use crate::format::metadata::{take_text, take_u32};
use crate::format::{MAGIC, VERSION, varint};
use crate::stacks::Stacks;
use crate::{Cost, End, LaneInfo, Module, Process, Resources};
use ending::{Ending, Latest, keep_later};
use scan::{Scanner, Step};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, io};

/// The most metadata and attachments that a trace may hold, once decompressed.
const METADATA_LIMIT: usize = 256 << 20;
/// Events may decompress to this much, and [`MOST_EXPANSION`] times the file's size. The times in
/// real ones keep them from shrinking to less than about a quarter.
const FREE_EVENT_BYTES: u64 = 16 << 20;
const MOST_EXPANSION: u64 = 32;

/// Why a file cannot be read. It displays as a message that names the file.
#[derive(Debug)]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

impl Error {
    /// Whether the file is no trace at all.
    pub fn is_foreign(&self) -> bool {
        matches!(self.cause, Cause::NotAFile | Cause::Empty | Cause::Foreign)
    }
}

#[derive(Debug)]
pub(crate) enum Cause {
    Io(io::Error),
    NotAFile,
    Empty,
    Foreign,
    Newer(u32),
    Corrupt(&'static str),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotAFile => write!(f, "not a regular file"),
            Self::Empty => write!(f, "the file is empty, so it is not a gomp-rs trace"),
            Self::Foreign => write!(f, "not a gomp-rs trace"),
            Self::Newer(version) => write!(
                f,
                "the trace has format version {version}, newer than version {VERSION} that this \
                 program reads; use a newer gomprof"
            ),
            Self::Corrupt(how) => write!(f, "the trace is corrupt: {how}"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.cause)
    }
}

impl std::error::Error for Cause {}
impl std::error::Error for Error {}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Something that a trace lacks. It displays as a sentence for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The final chunk is missing.
    Truncated,
    /// `places` stretches of the file, of `bytes` in all, could not be read.
    Damaged { places: u64, bytes: u64 },
    /// In place of [`Notice::Truncated`]: the process still has the file open.
    Growing,
    /// The events reached the limit of `bytes` at this time.
    Limited {
        bytes: u64,
        nanoseconds: u64,
        has_totals: bool,
        /// They have what findings need.
        has_causes: bool,
    },
    /// Chunks whose checksums hold made no sense. Only [`Trace::late_notice`] gives this.
    Undecodable { chunks: u64 },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Truncated => write!(
                f,
                "The trace is truncated (the program was killed or is still running, \
                 or the file was cut short), and was read up to its last whole chunk."
            ),
            Self::Damaged { places, bytes } => write!(
                f,
                "The trace is damaged in {places} place{}: the events in {bytes} bytes are missing.",
                if *places == 1 { "" } else { "s" }
            ),
            Self::Growing => write!(
                f,
                "The program is still running, so this is its trace so far."
            ),
            Self::Limited {
                bytes,
                nanoseconds,
                has_totals,
                has_causes,
            } => write!(
                f,
                "The trace reached its limit of {} MiB (GOMP_RS_TRACE_LIMIT) after {:.3} s, and has \
                 no later events. {}",
                bytes >> 20,
                *nanoseconds as f64 / 1e9,
                match has_totals {
                    true if *has_causes =>
                        "Counts, times and findings are of the whole run. The timeline, the list \
                             of regions and the devices are of the events alone, and the span and \
                             predictions take the rest to be like those.",
                    true =>
                        "Counts and total times are of the whole run; the timeline, span, \
                             task sizes and findings are of the events.",
                    false => "Its totals for the rest of the run are lost.",
                }
            ),
            Self::Undecodable { chunks } => write!(
                f,
                "The trace is corrupt, or changed while it was read: the events in {chunks} of its \
                 chunks are missing."
            ),
        }
    }
}

/// Where a chunk of events lies in the file.
#[derive(Debug)]
struct EventChunk {
    stored_at: u64,
    header: Header,
}

/// An open trace. It holds an index of the chunks that were whole when it was opened.
#[derive(Debug)]
pub struct Trace {
    file: File,
    contents: Contents,
    process: Process,
    lanes: Vec<LaneInfo>,
    /// What the file calls each.
    lane_numbers: Vec<u32>,
    chunks: Vec<Vec<EventChunk>>,
    notices: Vec<Notice>,
    ending: Ending,
    /// The most chunks that a pass has lost.
    undecodable: AtomicU64,
    /// As [`Trace::retime`] has set them.
    start: u64,
    drift: f64,
}

impl Trace {
    /// Reads the metadata and verifies every chunk's checksum.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::read(path).map_err(|cause| Error {
            path: path.into(),
            cause,
        })
    }

    fn read(path: &Path) -> Result<Self, Cause> {
        let file = open_without_waiting(path)?;
        let mut contents = Contents::default();
        let mut notices = contents.gather(Scanner::new(&file)?)?;
        if contents.event_bytes > FREE_EVENT_BYTES + MOST_EXPANSION * file.metadata()?.len() {
            return Err(Cause::Corrupt(
                "its events claim to be over 32 times its size",
            ));
        }
        let unknown = Process::default();
        let process = contents.process.as_ref().unwrap_or(&unknown);
        if notices.first() == Some(&Notice::Truncated) && is_recording(&file, process) {
            notices[0] = Notice::Growing;
        }
        let ending = Ending::read(&mut contents, &mut notices);
        let lane_numbers = contents.lanes.keys().copied().collect();
        let (lanes, chunks) = std::mem::take(&mut contents.lanes).into_values().unzip();
        let process = contents.process.take().unwrap_or_default();
        Ok(Self {
            file,
            contents,
            process,
            lanes,
            lane_numbers,
            chunks,
            notices,
            ending,
            undecodable: AtomicU64::new(0),
            start: 0,
            drift: 0.0,
        })
    }

    /// Holds default values if its chunk was lost.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Indexed by [`Record::lane`], in the order in which they were opened.
    pub fn lanes(&self) -> &[LaneInfo] {
        &self.lanes
    }

    /// In the order first seen. After `dlclose`, a later one may have an earlier one's addresses.
    pub fn modules(&self) -> &[Module] {
        &self.contents.modules
    }

    /// The texts that [`crate::Position::parse`] reads, each with its `site` or `caller`.
    pub fn positions(&self) -> &[(u64, String)] {
        &self.contents.positions
    }

    /// `None` if the recorder did not measure it.
    pub fn cost(&self) -> Option<Cost> {
        self.contents.cost
    }

    /// The time of a record that was written at `ticks`.
    pub fn nanoseconds_at(&self, ticks: u64) -> u64 {
        lane::Source::new(self).nanoseconds(ticks)
    }

    /// What samples and the `callers` of records refer to.
    pub fn stacks(&self) -> &Stacks {
        &self.contents.stacks
    }

    /// As of the last second of the trace. All is 0 in a trace that does not say.
    pub fn resources(&self) -> Resources {
        self.contents.resources
    }

    /// The name of a user event, from its `name` field.
    pub fn name(&self, id: u64) -> Option<&str> {
        self.contents
            .names
            .get(&id.try_into().ok()?)
            .map(String::as_str)
    }

    /// The latest bytes that [`crate::append_attachment`] stored under `tag`.
    pub fn attachment(&self, tag: &str) -> Option<&[u8]> {
        self.contents.attachments.get(tag).map(Vec::as_slice)
    }

    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// What the passes so far could not read.
    pub fn late_notice(&self) -> Option<Notice> {
        let chunks = self.undecodable.load(Relaxed);
        (chunks > 0).then_some(Notice::Undecodable { chunks })
    }

    /// Whether the process ended normally.
    pub fn is_finished(&self) -> bool {
        self.contents.end.is_some()
    }

    /// How, if it did.
    pub fn end(&self) -> Option<End> {
        self.contents.end
    }

    /// The time from the start until the last chunk was written, or the events reached the limit.
    pub fn duration_nanoseconds(&self) -> u64 {
        self.start.saturating_add(self.stretched_length())
    }

    /// Puts the trace on another clock, on which its time `t` is `start + t × (1 + drift)`.
    pub fn retime(&mut self, start: u64, drift: f64) {
        (self.start, self.drift) = (start, drift);
    }

    fn stretched_length(&self) -> u64 {
        let length = self.contents.latest.nanoseconds;
        length.saturating_add_signed((length as f64 * self.drift) as i64)
    }

    /// Starts a pass over all records. Any number may run, at once or in turn.
    pub fn records(&self) -> Records<'_> {
        Records::new(self)
    }
}

/// Whether `path` is a regular file that begins as a trace of any version does.
pub fn is_trace(path: &Path) -> bool {
    let mut head = [0; MAGIC.len()];
    let mut read = || File::open(path)?.read_exact_at(&mut head, 0);
    path.is_file() && read().is_ok() && head == MAGIC
}

/// Reads only the first chunk, to learn whose trace a file is.
pub(crate) fn peek_process(file: &File) -> Option<Process> {
    let mut contents = Contents::default();
    if let Step::Chunk {
        header,
        stored_at,
        stored,
    } = Scanner::new(file).ok()?.step().ok()??
    {
        contents.add(header, stored_at, stored).ok()?;
    }
    contents.process
}

/// The process that has claimed the file to record into, if it lives and is not the caller. Its id
/// is not positive if it is on another host or out of this one's sight.
pub(crate) fn locker(file: &File) -> Option<libc::pid_t> {
    // SAFETY: a zeroed `flock` covers the whole file, and it outlives the call.
    unsafe {
        let mut lock = libc::flock {
            l_type: libc::F_RDLCK as _,
            ..std::mem::zeroed()
        };
        let status = libc::fcntl(file.as_raw_fd(), libc::F_GETLK, &mut lock);
        (status == 0 && i32::from(lock.l_type) != libc::F_UNLCK).then_some(lock.l_pid)
    }
}

/// Whether `process` still writes to its trace.
pub(crate) fn is_recording(file: &File, process: &Process) -> bool {
    locker(file).is_some() || crate::journal::is_mapped(process)
}

/// Opening a named pipe must not hang.
pub(crate) fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}

/// What a scan has found so far.
#[derive(Debug, Default)]
struct Contents {
    process: Option<Process>,
    lanes: BTreeMap<u32, (LaneInfo, Vec<EventChunk>)>,
    modules: Vec<Module>,
    cost: Option<Cost>,
    names: HashMap<u32, String>,
    positions: Vec<(u64, String)>,
    stacks: Stacks,
    resources: Resources,
    attachments: HashMap<String, Vec<u8>>,
    metadata_bytes: usize,
    event_bytes: u64,
    last_chunks: Latest,
    latest: Moment,
    end: Option<End>,
    /// Up to the end of the last whole chunk.
    whole_bytes: u64,
}

impl Contents {
    fn gather(&mut self, mut scanner: Scanner) -> Result<Vec<Notice>, Cause> {
        let (mut places, mut bytes) = (0, 0);
        // Unreadable bytes that only attachments follow are the cut end, and no damage.
        let mut skipped = 0;
        while let Some(step) = scanner.step()? {
            match step {
                // The places for totals are padded, and one may be half written.
                Step::Skipped(_) if self.last_chunks.limit.is_some() => {}
                Step::Skipped(length) => skipped += length,
                Step::Chunk {
                    header,
                    stored_at,
                    stored,
                } => {
                    if !self.add(header, stored_at, stored)? {
                        skipped += stored.len() as u64;
                    } else if skipped > 0 && header.label.content != content::ATTACHMENT {
                        (places, bytes, skipped) = (places + 1, bytes + skipped, 0);
                    }
                }
            }
        }
        if self.end.is_some() && skipped > 0 {
            (places, bytes) = (places + 1, bytes + skipped);
        }
        let truncated = self.end.is_none().then_some(Notice::Truncated);
        let damaged = (places > 0).then_some(Notice::Damaged { places, bytes });
        Ok(truncated.into_iter().chain(damaged).collect())
    }

    /// Returns whether the chunk made sense.
    fn add(&mut self, header: Header, stored_at: u64, stored: &[u8]) -> Result<bool, Cause> {
        self.latest = self.latest.max(header.label.written);
        self.whole_bytes = stored_at + stored.len() as u64;
        match header.label.content {
            content::EVENTS => {
                let (_, chunks) = self.lanes.entry(header.label.lane).or_default();
                chunks.push(EventChunk { stored_at, header });
                self.event_bytes += header.payload_bytes as u64;
            }
            content::HEARTBEAT => keep_later(&mut self.last_chunks.heartbeat, header, stored),
            content::TOTALS => keep_later(&mut self.last_chunks.totals, header, stored),
            content::FINISHED => {
                let mut payload = Vec::new();
                let code = header.unpack(stored, &mut payload).and(payload.first());
                let end = code.and_then(|&code| End::from_code(code.into()));
                self.end = end.or(Some(End::Exited));
            }
            content::RESUMED => self.end = None,
            content::PROCESS
            | content::LANE
            | content::MODULE
            | content::COST
            | content::NAME
            | content::POSITION
            | content::LIMIT
            | content::STACKS
            | content::RESOURCES
            | content::ATTACHMENT => {
                self.metadata_bytes += header.payload_bytes;
                if self.metadata_bytes > METADATA_LIMIT {
                    return Err(Cause::Corrupt("it claims over 256 MiB of metadata"));
                }
                return Ok(self.add_metadata(header, stored).is_some());
            }
            _ => {}
        }
        Ok(true)
    }

    fn add_metadata(&mut self, header: Header, stored: &[u8]) -> Option<()> {
        let mut payload = Vec::new();
        header.unpack(stored, &mut payload)?;
        let input = &mut payload.as_slice();
        match header.label.content {
            content::PROCESS => self.process = Some(Process::decode(input)?),
            content::LANE => {
                self.lanes.entry(header.label.lane).or_default().0 = LaneInfo::decode(input)?
            }
            content::LIMIT => {
                self.last_chunks.limit = Some((varint::take(input)?, header.label.base_ticks))
            }
            content::MODULE => self.modules.push(Module::decode(input)?),
            content::POSITION => self
                .positions
                .push((varint::take(input)?, take_text(input)?)),
            content::COST => self.cost = Some(Cost::decode(input)?),
            content::STACKS => self.stacks.append(Stacks::decode_chunk(input)?),
            content::RESOURCES => self.resources = Resources::decode(input)?,
            content::NAME => drop(self.names.insert(take_u32(input)?, take_text(input)?)),
            _ => drop(
                self.attachments
                    .insert(take_text(input)?, varint::take_bytes(input)?.to_vec()),
            ),
        }
        Some(())
    }
}
