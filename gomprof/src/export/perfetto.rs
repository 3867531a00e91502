//! Events as a Perfetto trace, with an arrow from each task's creation to its execution.
//!
//! The messages are the parts of Perfetto's `perfetto_trace.proto` that this needs.

mod callstacks;

use crate::events::{Event, EventKind, Observer, State, sample_of, walk};
use crate::input::Input;
use crate::job::{Job, Numbering};
use crate::report::SiteId;
use crate::sites::{function_name, short_function_name};
use crate::stacks::RUNTIME_NAME;
use crate::tree::ProcessTree;
use callstacks::{Callstacks, InternedData};
use instr::Record;
use instr::event::Kind;
use prost::Message;
use rustc_hash::FxHashSet;
use std::io::{self, Write};

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const INSTANT: i32 = 3;
const CLEARS_INTERNED_DATA: u32 = 1;
const NEEDS_INTERNED_DATA: u32 = 2;

/// Traces concatenate, so each packet is written as a trace of its own.
#[derive(Message)]
struct Trace {
    #[prost(message, optional, tag = "1")]
    packet: Option<TracePacket>,
}

#[derive(Message)]
struct TracePacket {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    interned_data: Option<InternedData>,
    #[prost(uint32, tag = "13")]
    sequence_flags: u32,
    #[prost(message, optional, tag = "60")]
    track_descriptor: Option<TrackDescriptor>,
}

#[derive(Message)]
struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, optional, tag = "3")]
    process: Option<ProcessDescriptor>,
    #[prost(uint64, tag = "5")]
    parent_uuid: u64,
}

#[derive(Message)]
struct ProcessDescriptor {
    #[prost(int32, tag = "1")]
    pid: i32,
    #[prost(string, tag = "6")]
    process_name: String,
}

#[derive(Message)]
struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    debug_annotations: Vec<DebugAnnotation>,
    #[prost(int32, tag = "9")]
    r#type: i32,
    #[prost(uint64, tag = "11")]
    track_uuid: u64,
    #[prost(string, repeated, tag = "22")]
    categories: Vec<String>,
    #[prost(string, tag = "23")]
    name: String,
    #[prost(fixed64, optional, tag = "47")]
    flow_ids: Option<u64>,
    #[prost(fixed64, optional, tag = "48")]
    terminating_flow_ids: Option<u64>,
    #[prost(uint64, optional, tag = "56")]
    callstack_iid: Option<u64>,
}

#[derive(Message)]
struct DebugAnnotation {
    #[prost(uint64, tag = "3")]
    uint_value: u64,
    #[prost(string, tag = "10")]
    name: String,
}

pub fn write(tree: &mut ProcessTree, mut out: impl Write) -> io::Result<()> {
    let mut number = 0;
    tree.for_each(|member, input| {
        let it = &member.process;
        let process = ProcessDescriptor {
            pid: it.pid.max(1) as i32,
            process_name: it.command.join(" "),
        };
        number += 1;
        let numbers = [number - 1, it.rank.unwrap_or(0)];
        write_process(input, process, numbers, member.lanes.start, &mut out)
    })
}

/// Each rank is a process, and each message an arrow.
pub fn write_job(job: &Job, mut out: impl Write) -> io::Result<()> {
    job.for_each_rank(|it, input| {
        let process = ProcessDescriptor {
            // Ranks on different hosts may have the same process id.
            pid: it.rank.wrapping_add(1) as i32,
            process_name: format!("rank {} on {}", it.rank, it.host),
        };
        write_process(input, process, [it.rank; 2], it.lanes.start, &mut out)
    })?;
    Ok(())
}

fn write_process(
    input: &mut Input,
    process: ProcessDescriptor,
    [number, rank]: [u32; 2],
    first_lane: usize,
    out: impl Write,
) -> io::Result<()> {
    let mut exporter = Exporter {
        number,
        rank,
        first_lane,
        messages: Numbering::default(),
        out,
        status: Ok(()),
        buffer: Vec::new(),
        tracks: FxHashSet::default(),
        callstacks: Callstacks::default(),
    };
    exporter.emit(TracePacket {
        sequence_flags: CLEARS_INTERNED_DATA,
        ..TracePacket::default()
    });
    exporter.describe(TrackDescriptor {
        uuid: exporter.process_track(),
        process: Some(process),
        ..TrackDescriptor::default()
    });
    walk(input, &mut exporter);
    exporter.status
}

struct Exporter<W> {
    /// No other process has it.
    number: u32,
    rank: u32,
    /// Among the lanes of all processes.
    first_lane: usize,
    messages: Numbering,
    out: W,
    status: io::Result<()>,
    buffer: Vec<u8>,
    tracks: FxHashSet<u64>,
    callstacks: Callstacks,
}

/// What the start of a slice says.
struct Slice {
    kind: EventKind,
    lane: usize,
    site: SiteId,
    task: u64,
    parent: u64,
    start: u64,
}

impl<W: Write> Exporter<W> {
    fn process_track(&self) -> u64 {
        u64::from(self.number) + 1
    }

    fn emit(&mut self, packet: TracePacket) {
        let packet = Some(TracePacket {
            trusted_packet_sequence_id: self.number.saturating_add(1),
            ..packet
        });
        self.buffer.clear();
        let encoded = Trace { packet }.encode(&mut self.buffer);
        if self.status.is_ok() {
            self.status = encoded
                .map_err(io::Error::other)
                .and_then(|()| self.out.write_all(&self.buffer));
        }
    }

    fn describe(&mut self, track: TrackDescriptor) {
        self.emit(TracePacket {
            track_descriptor: Some(track),
            ..TracePacket::default()
        });
    }

    fn mark(&mut self, nanoseconds: u64, event: TrackEvent) {
        self.emit(TracePacket {
            timestamp: Some(nanoseconds),
            track_event: Some(event),
            ..TracePacket::default()
        });
    }

    /// Events that need not nest get a track for their site, beside their thread's.
    fn track(&mut self, state: &State, kind: EventKind, lane: usize, site: SiteId) -> u64 {
        let nests = kind.nests();
        let uuid = ((self.first_lane + lane) as u64 + 1) << 32
            | if nests { 0 } else { u64::from(site) + 1 };
        if self.tracks.insert(uuid) {
            let width = state.lanes.len().to_string().len();
            self.describe(TrackDescriptor {
                uuid,
                name: match nests {
                    true => (state.context.devices.label(lane))
                        .unwrap_or_else(|| format!("thread {lane:0width$}")),
                    false => format!("thread {lane:0width$}: {}", state.context.sites.name(site)),
                },
                parent_uuid: self.process_track(),
                process: None,
            });
        }
        uuid
    }

    /// An instant with a stack, on a track beside its thread's.
    fn sample(&mut self, state: &mut State, record: &Record) {
        let (lane, sample) = (record.lane, sample_of(state, record));
        let uuid = ((self.first_lane + lane) as u64 + 1) << 32 | u64::from(u32::MAX);
        if self.tracks.insert(uuid) {
            let width = state.lanes.len().to_string().len();
            self.describe(TrackDescriptor {
                uuid,
                name: format!("thread {lane:0width$}: samples"),
                parent_uuid: self.process_track(),
                process: None,
            });
        }
        let (stack, sites) = (state.context.sites.stack(sample), &state.context.sites);
        let (iid, interned_data) = self.callstacks.intern(&stack, sites);
        let leaf = stack.frames.last().filter(|_| !stack.is_in_runtime);
        let name = leaf.map(|it| short_function_name(&function_name(sites.function(it.0))));
        let event = TrackEvent {
            r#type: INSTANT,
            track_uuid: uuid,
            categories: vec!["SAMPLE".into()],
            name: name.unwrap_or(RUNTIME_NAME.into()),
            callstack_iid: Some(iid),
            ..TrackEvent::default()
        };
        self.emit(TracePacket {
            timestamp: Some(record.nanoseconds),
            track_event: Some(event),
            interned_data,
            sequence_flags: NEEDS_INTERNED_DATA,
            ..TracePacket::default()
        });
    }

    fn begin_slice(&mut self, state: &State, slice: &Slice) {
        let Slice { kind, task, .. } = *slice;
        let annotate = |(name, uint_value): (&str, u64)| DebugAnnotation {
            name: name.into(),
            uint_value,
        };
        let ids = [("task", task), ("parent", slice.parent)].into_iter();
        let is_dequeued = matches!(kind, EventKind::TaskExecution | EventKind::TaskInTaskwait);
        let flow = crate::job::job_wide_id(task, self.first_lane);
        let event = TrackEvent {
            debug_annotations: ids.filter(|(_, id)| *id != 0).map(annotate).collect(),
            r#type: SLICE_BEGIN,
            track_uuid: self.track(state, kind, slice.lane, slice.site),
            categories: vec![kind.name().into()],
            name: format!("{} {}", kind.name(), state.context.sites.name(slice.site)),
            flow_ids: (kind == EventKind::TaskEnqueue).then_some(flow),
            terminating_flow_ids: is_dequeued.then_some(flow),
            callstack_iid: None,
        };
        self.mark(slice.start, event);
    }
}

/// Whether an event is known only once it has ended. Nothing nests in these.
fn is_known_late(kind: EventKind) -> bool {
    !kind.nests() || matches!(kind, EventKind::BarrierWait | EventKind::InsufficientTasks)
}

impl<W: Write> Observer for Exporter<W> {
    // Slices that begin at the same time nest in the order in which they are written.
    fn begin(&mut self, state: &mut State, record: &Record) {
        let frame = &state.lanes[record.lane].top;
        if !is_known_late(frame.kind) {
            let slice = Slice {
                kind: frame.kind,
                lane: record.lane,
                site: frame.site,
                task: frame.task,
                parent: frame.parent,
                start: frame.start,
            };
            self.begin_slice(state, &slice);
        }
    }

    fn instant(&mut self, state: &mut State, record: &Record) {
        let name = match record.kind {
            Kind::MpiSend => "send",
            Kind::MpiReceive => "receive",
            Kind::Sample => return self.sample(state, record),
            _ => return,
        };
        let annotate = |(name, uint_value): (&str, u64)| DebugAnnotation {
            name: name.into(),
            uint_value,
        };
        let fields = ["peer", "tag", "bytes"].into_iter().zip(record.fields);
        let (id, is_send) = (self.messages.id(self.rank, record), name == "send");
        let event = TrackEvent {
            debug_annotations: fields.map(annotate).collect(),
            r#type: INSTANT,
            track_uuid: self.track(state, EventKind::Mpi, record.lane, 0),
            categories: vec!["MESSAGE".into()],
            name: name.into(),
            flow_ids: is_send.then_some(id),
            terminating_flow_ids: (!is_send).then_some(id),
            callstack_iid: None,
        };
        self.mark(record.nanoseconds, event);
    }

    fn event(&mut self, state: &State, event: &Event) {
        if is_known_late(event.kind) {
            let slice = Slice {
                kind: event.kind,
                lane: event.lane,
                site: event.site,
                task: event.task,
                parent: event.parent,
                start: event.start,
            };
            self.begin_slice(state, &slice);
        }
        let end = TrackEvent {
            r#type: SLICE_END,
            track_uuid: self.track(state, event.kind, event.lane, event.site),
            ..TrackEvent::default()
        };
        self.mark(event.end, end);
    }

    fn is_done(&self) -> bool {
        self.status.is_err()
    }
}
