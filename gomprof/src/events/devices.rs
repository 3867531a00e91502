//! Ties what a device does to the task and the site that asked for it.

use super::EventKind;
use super::state::{Frame, State};
use crate::report::{SiteId, SiteKind};
use instr::Record;
use instr::event::{Kind, Phase, TargetConstruct};
use std::collections::BTreeMap;

/// No record says when deferred work is over, so the oldest causes are forgotten.
const MOST_CAUSES: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
struct Cause {
    site: SiteId,
    task: u64,
    parent: u64,
}

#[derive(Default)]
pub struct Devices {
    /// By operation.
    causes: BTreeMap<u64, Cause>,
    /// For each lane that is a queue, its device and its number there.
    queues: BTreeMap<usize, (u64, usize)>,
    queue_counts: BTreeMap<u64, usize>,
}

impl Devices {
    pub fn device_of(&self, lane: usize) -> Option<u64> {
        self.queues.get(&lane).map(|&(device, _)| device)
    }

    /// `None` for a thread.
    pub fn label(&self, lane: usize) -> Option<String> {
        let (device, queue) = self.queues.get(&lane)?;
        Some(format!("device {device}, queue {queue}"))
    }
}

pub fn interval_kind(kind: Kind) -> Option<EventKind> {
    Some(match kind {
        Kind::Target => EventKind::TargetWait,
        Kind::DeviceAllocate => EventKind::DeviceAllocate,
        Kind::CopyToDevice => EventKind::CopyToDevice,
        Kind::CopyFromDevice => EventKind::CopyFromDevice,
        Kind::CopyOnDevice => EventKind::CopyOnDevice,
        Kind::Launch => EventKind::Launch,
        Kind::Kernel => EventKind::Kernel,
        _ => return None,
    })
}

/// The site of a [`Kind::Target`] record.
pub fn site(state: &mut State, record: &Record) -> SiteId {
    let [address, _, _, construct, ..] = record.fields;
    match TargetConstruct::from_code(construct) {
        Some(TargetConstruct::Region) => state.sites.outlined(SiteKind::Target, address),
        _ => {
            let outlined = state.lanes[record.lane].top.outlined;
            state.sites.call(SiteKind::TargetData, address, outlined)
        }
    }
}

/// Follows a record of any of the devices' kinds, and fills in the frame that it opens.
#[cold]
pub(super) fn follow(state: &mut State, record: &Record, frame: &mut Frame) {
    let [first, operation, ..] = record.fields;
    match record.kind {
        Kind::DeviceQueue => {
            let count = state.devices.queue_counts.entry(first).or_default();
            state.devices.queues.insert(record.lane, (first, *count));
            *count += 1;
        }
        Kind::Target => {
            let site = site(state, record);
            let Frame { task, parent, .. } = *frame;
            let causes = &mut state.devices.causes;
            if causes.len() == MOST_CAUSES {
                causes.pop_first();
            }
            causes.insert(operation, Cause { site, task, parent });
            if record.phase == Phase::Begin {
                (frame.site, frame.code) = (site, site);
            }
        }
        _ => {
            let cause = state.devices.causes.get(&operation);
            let Cause { site, task, parent } = cause.copied().unwrap_or_default();
            (frame.site, frame.code) = (site, site);
            (frame.task, frame.parent) = (task, parent);
        }
    }
}
