//! Ties what a device does to the task and the site that asked for it.

use super::description::Description;
use crate::report::{SiteId, SiteKind};
use crate::sites::Sites;
use instr::Record;
use instr::event::{Kind, TargetConstruct};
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

    /// Follows a record of any of the devices' kinds. Gives `event` its site and task.
    #[cold]
    pub(super) fn follow(
        &mut self,
        sites: &mut Sites,
        record: &Record,
        mut event: Description,
    ) -> Description {
        let [first, operation, ..] = record.fields;
        match record.kind {
            Kind::DeviceQueue => {
                let count = self.queue_counts.entry(first).or_default();
                self.queues.insert(record.lane, (first, *count));
                *count += 1;
            }
            Kind::Target => {
                let site = site(sites, record, event.outlined);
                let Description { task, parent, .. } = event;
                if self.causes.len() == MOST_CAUSES {
                    self.causes.pop_first();
                }
                self.causes.insert(operation, Cause { site, task, parent });
                (event.site, event.code) = (site, site);
            }
            _ => {
                let cause = self.causes.get(&operation);
                let Cause { site, task, parent } = cause.copied().unwrap_or_default();
                (event.site, event.code) = (site, site);
                (event.task, event.parent) = (task, parent);
            }
        }
        event
    }
}

/// The site of a [`Kind::Target`] record, made while the outlined function at `outlined` ran.
pub fn site(sites: &mut Sites, record: &Record, outlined: u64) -> SiteId {
    let [address, _, _, construct, ..] = record.fields;
    match TargetConstruct::from_code(construct) {
        Some(TargetConstruct::Region) => sites.outlined(SiteKind::Target, address),
        _ => sites.call(SiteKind::TargetData, address, outlined),
    }
}
