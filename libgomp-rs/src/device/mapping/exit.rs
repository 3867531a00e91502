//! Unmaps what a construct has mapped or names, and carries out `target update`.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::plan::Plan;
use super::table::{Lifetime, MappingId, Table, not_present, partly_mapped, unknown_kind};
use crate::device::driver::{Block, Result};
use crate::device::item::{Item, Kind, Motion, POINTER_SIZE};

/// One item's reference to a mapping.
pub(super) struct Release {
    pub mapping: MappingId,
    pub range: Range<usize>,
    pub motion: Motion,
    pub deletes: bool,
}

/// What a construct lets go of at its end.
#[derive(Default)]
pub struct References {
    pub(super) is_region: bool,
    pub(super) releases: Vec<Release>,
    /// The host addresses of the pointers that it attached.
    pub(super) attached: Vec<usize>,
    /// A region's arguments and `firstprivate` items.
    pub(super) private: Vec<Arc<Block>>,
}

impl References {
    /// What the items of `target exit data` name.
    pub fn named(table: &Table, items: &[Item]) -> Result<Self> {
        let mut references = Self::default();
        for item in items {
            let (motion, deletes) = match item.kind {
                Kind::Storage(motion) => (motion, false),
                Kind::Delete => (Motion::NONE, true),
                Kind::EmptySection { delete } => (Motion::NONE, delete),
                Kind::Descriptor => (Motion::NONE, false),
                Kind::Detach => {
                    references.attached.push(item.host);
                    continue;
                }
                Kind::Unknown(code) => return Err(unknown_kind(code)),
                _ => continue,
            };
            let wanted = item.range();
            match table.find(&wanted) {
                Some(entry) => references.releases.push(Release {
                    mapping: entry.mapping,
                    range: wanted.start.max(entry.host.start)..wanted.end.min(entry.host.end),
                    motion,
                    deletes,
                }),
                None if motion.present && !wanted.is_empty() => return Err(not_present(&wanted)),
                None => {}
            }
        }
        Ok(references)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        let pointers = self.attached.iter().map(|&host| host..host + POINTER_SIZE);
        let releases = self.releases.iter().map(|it| it.range.clone());
        releases.chain(pointers)
    }
}

/// A mapping that `delete` has removed meanwhile is passed over.
///
/// # Safety
/// The attached pointers can be read.
pub unsafe fn exit(table: &mut Table, references: &References) -> Plan {
    let mut plan = Plan::default();
    let ended = count_down(table, references);
    for release in &references.releases {
        let Motion { from, always, .. } = release.motion;
        if from
            && (always || ended.contains(&release.mapping))
            && let Some(entry) = table.find(&release.range)
            && entry.mapping == release.mapping
        {
            plan.download(table, entry, release.range.clone());
        }
    }
    for &mapping in &ended {
        plan.blocks.extend(table.remove(mapping));
    }
    for &host in &references.attached {
        if detach(table, host, references.is_region)
            && let Some(entry) = table.at(host)
        {
            // SAFETY: the caller's contract.
            let value = unsafe { (host as *const usize).read_unaligned() };
            plan.set_pointer(table, entry, host, value);
        }
    }
    plan
}

/// Gives the mappings that nothing refers to any more.
fn count_down(table: &mut Table, references: &References) -> FxHashSet<MappingId> {
    let (mut counted, mut ended) = (FxHashSet::default(), FxHashSet::default());
    for release in &references.releases {
        let Some(mapping) = table.mapping(release.mapping) else {
            continue;
        };
        let Lifetime::Counted(count) = &mut mapping.lifetime else {
            continue;
        };
        if release.deletes {
            *count = 0;
        } else if counted.insert(release.mapping) {
            *count = count.saturating_sub(1);
            mapping.regions = mapping.regions.saturating_sub(references.is_region.into());
        }
        if *count == 0 {
            ended.insert(release.mapping);
        }
    }
    ended
}

/// Whether that was the pointer's last attachment.
fn detach(table: &mut Table, host: usize, is_region: bool) -> bool {
    let Some(entry) = table.find_mut(&(host..host + POINTER_SIZE)) else {
        return false;
    };
    let Some(attachments) = entry.attached.get_mut(&host) else {
        return false;
    };
    attachments.count = attachments.count.saturating_sub(1);
    attachments.regions = attachments.regions.saturating_sub(is_region.into());
    attachments.count == 0 && entry.attached.remove(&host).is_some()
}

pub fn update(table: &Table, items: &[Item]) -> Result<Plan> {
    let mut plan = Plan::default();
    for item in items {
        let range = item.range();
        let (Kind::Storage(motion), false) = (item.kind, range.is_empty()) else {
            continue;
        };
        match table.find(&range) {
            Some(entry) if !entry.contains(&range) => return Err(partly_mapped(&range, entry)),
            Some(entry) if motion.to => plan.upload(table, entry, range),
            Some(entry) if motion.from => plan.download(table, entry, range),
            None if motion.present => return Err(not_present(&range)),
            _ => {}
        }
    }
    Ok(plan)
}
