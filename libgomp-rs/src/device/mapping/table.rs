//! Which host bytes are mapped, to where, and for how long.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::device::driver::Block;
use crate::device::image::Variable;
use crate::device::item::{Item, Kind, POINTER_SIZE};

/// Later mappings have greater ids.
pub type MappingId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Until this many constructs have let go.
    Counted(usize),
    /// A `declare target` variable.
    Variable,
    /// Until `omp_target_disassociate_ptr`.
    Associated,
}

/// Entries that come and go together: one item, or the mapped members of a structure.
pub struct Mapping {
    pub lifetime: Lifetime,
    /// How many of the constructs that it counts are running regions.
    pub regions: usize,
    pub block: Option<Arc<Block>>,
    starts: SmallVec<[usize; 1]>,
}

/// The constructs that keep one pointer attached.
#[derive(Default)]
pub struct Attachments {
    pub count: usize,
    /// How many of them are running regions.
    pub regions: usize,
}

/// Host bytes that lie in the same order on the device. Entries are not empty and never overlap.
pub struct Entry {
    pub host: Range<usize>,
    device: usize,
    pub mapping: MappingId,
    /// Its attached pointers, by their host addresses.
    pub attached: BTreeMap<usize, Attachments>,
    /// It is an array descriptor that had no data, so a later construct may bring some.
    pub awaits_pointee: bool,
    /// The device's copy is more than a running region's input.
    pub is_resident: bool,
}

impl Entry {
    /// `host` may lie outside the entry, as the base of a structure or of a section does.
    pub fn device_address(&self, host: usize) -> usize {
        self.device.wrapping_add(host.wrapping_sub(self.host.start))
    }

    /// Whether the device uses the host's own storage, which therefore must not be written.
    pub fn is_shared(&self) -> bool {
        self.device == self.host.start
    }

    pub fn contains(&self, range: &Range<usize>) -> bool {
        self.host.start <= range.start && range.end <= self.host.end
    }

    /// The parts of `range` that a copy may touch: an attached pointer keeps its value on each side.
    pub fn copyable(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let near = range.start.saturating_sub(POINTER_SIZE - 1)..range.end;
        let holes = self.attached.range(near).map(|(&pointer, _)| pointer);
        let mut start = range.start;
        let parts = holes.chain([range.end]).map(move |hole| {
            let part = start..hole;
            start = hole + POINTER_SIZE;
            part
        });
        parts.filter(|part| !part.is_empty() && !self.is_shared())
    }
}

pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

fn bytes_at(range: &Range<usize>) -> String {
    format!("the {} bytes at {:#x}", range.len(), range.start)
}

pub fn not_present(wanted: &Range<usize>) -> String {
    format!("{} must be `present`, but are not mapped", bytes_at(wanted))
}

pub fn unknown_kind(code: u8) -> String {
    format!("map kind {code:#04x} is not supported")
}

pub fn partly_mapped(wanted: &Range<usize>, entry: &Entry) -> String {
    let (wanted, mapped) = (bytes_at(wanted), bytes_at(&entry.host));
    format!("{wanted} overlap {mapped}, which are mapped already")
}

#[derive(Default)]
pub struct Table {
    /// By the start of their host bytes.
    entries: BTreeMap<usize, Entry>,
    mappings: FxHashMap<MappingId, Mapping>,
    next_id: MappingId,
    /// The end of each `link` variable and the address of the device's pointer to it, by its start.
    links: BTreeMap<usize, (usize, usize)>,
    /// Whether any variable has had the host's own storage.
    pub shares_variables: bool,
    /// What `omp_target_alloc` gave out, by device address.
    pub allocations: BTreeMap<usize, Block>,
}

impl Table {
    /// An entry that overlaps `range`, which is the one that contains it if any does.
    pub fn find(&self, range: &Range<usize>) -> Option<&Entry> {
        let (_, entry) = self.entries.range(..range.end).next_back()?;
        overlap(&entry.host, range).then_some(entry)
    }

    pub fn find_mut(&mut self, range: &Range<usize>) -> Option<&mut Entry> {
        let (_, entry) = self.entries.range_mut(..range.end).next_back()?;
        overlap(&entry.host, range).then_some(entry)
    }

    pub fn at(&self, host: usize) -> Option<&Entry> {
        self.find(&(host..host.saturating_add(1)))
    }

    pub fn translate(&self, host: usize) -> Option<usize> {
        self.at(host).map(|entry| entry.device_address(host))
    }

    /// As [`Self::translate`], for a pointer that may be just past the end of its array.
    pub fn translate_pointer(&self, host: usize) -> Option<usize> {
        let entry = self.at(host).or_else(|| self.at(host.checked_sub(1)?));
        entry.map(|entry| entry.device_address(host))
    }

    /// Whether the device's bytes lie in one block from `omp_target_alloc`.
    pub fn is_allocated(&self, bytes: &Range<usize>) -> bool {
        let before = self.allocations.range(..=bytes.start).next_back();
        before.is_some_and(|(_, block)| bytes.end <= block.end())
    }

    /// The host address whose copy is at `device`.
    pub fn original(&self, device: usize) -> Option<usize> {
        self.entries.values().find_map(|entry| {
            let offset = device.wrapping_sub(entry.device);
            (offset < entry.host.len()).then(|| entry.host.start + offset)
        })
    }

    pub fn is_device_address(&self, address: usize) -> bool {
        self.is_allocated(&(address..address.saturating_add(1))) || self.original(address).is_some()
    }

    /// The mapped host bytes that a region can reach through `item`, each with its device address.
    pub fn mapped_parts(&self, item: &Item) -> impl Iterator<Item = (Range<usize>, usize)> {
        let is_pointer = matches!(item.kind, Kind::EmptySection { .. });
        let whole = self.overlapping(item.range()).next().filter(|_| is_pointer);
        self.parts_of(whole.map_or(item.range(), |entry| entry.host.clone()))
    }

    /// The mapped parts of `range`, each with its address on the device.
    pub fn parts_of(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.overlapping(range.clone()).map(move |entry| {
            let part = range.start.max(entry.host.start)..range.end.min(entry.host.end);
            (part.clone(), entry.device_address(part.start))
        })
    }

    fn overlapping(&self, range: Range<usize>) -> impl Iterator<Item = &Entry> {
        let before_end = self.entries.range(..range.end).rev().map(|(_, it)| it);
        before_end.take_while(move |entry| overlap(&entry.host, &range))
    }

    pub fn next_id(&self) -> MappingId {
        self.next_id
    }

    pub fn mapping(&mut self, id: MappingId) -> Option<&mut Mapping> {
        self.mappings.get_mut(&id)
    }

    pub fn block_of(&self, entry: &Entry) -> Option<Arc<Block>> {
        self.mappings.get(&entry.mapping)?.block.clone()
    }

    /// Maps `parts`, which are sorted and overlap nothing, so that the first begins at `device`.
    pub fn insert(
        &mut self,
        parts: &[Range<usize>],
        device: usize,
        lifetime: Lifetime,
        block: Option<Arc<Block>>,
    ) {
        let id = self.next_id;
        self.next_id += 1;
        for part in parts {
            let entry = Entry {
                host: part.clone(),
                device: device + (part.start - parts[0].start),
                mapping: id,
                attached: BTreeMap::new(),
                awaits_pointee: lifetime == Lifetime::Variable,
                is_resident: !matches!(lifetime, Lifetime::Counted(_)),
            };
            self.entries.insert(part.start, entry);
        }
        let mapping = Mapping {
            lifetime,
            regions: 0,
            block,
            starts: parts.iter().map(|part| part.start).collect(),
        };
        self.mappings.insert(id, mapping);
    }

    pub fn remove(&mut self, id: MappingId) -> Option<Arc<Block>> {
        let mapping = self.mappings.remove(&id)?;
        for start in mapping.starts {
            self.entries.remove(&start);
        }
        mapping.block
    }

    /// Drops the references of running regions, and copies nothing back.
    pub fn forget_regions(&mut self) {
        let mut ended = Vec::new();
        for (&id, mapping) in &mut self.mappings {
            if let Lifetime::Counted(count) = &mut mapping.lifetime {
                *count = count.saturating_sub(mem::take(&mut mapping.regions));
                ended.extend((*count == 0).then_some(id));
            }
        }
        for id in ended {
            self.remove(id);
        }
        // A pointer stays listed at 0: the device's value is stale, and must not reach the host.
        for it in (self.entries.values_mut()).flat_map(|entry| entry.attached.values_mut()) {
            it.count = it.count.saturating_sub(mem::take(&mut it.regions));
        }
    }

    /// The start of the `link` variable that holds `host`, and the device's pointer to it.
    pub fn link_at(&self, host: usize) -> Option<(usize, usize)> {
        let (&start, &(end, pointer)) = self.links.range(..=host).next_back()?;
        (host < end).then_some((start, pointer))
    }

    pub fn add_variable(&mut self, variable: Variable, device: usize) {
        let host = variable.host..variable.host + variable.size();
        self.shares_variables |= device == variable.host;
        if variable.is_link() && device != variable.host {
            self.links.insert(host.start, (host.end, device));
        } else if !host.is_empty() && self.find(&host).is_none() {
            self.insert(&[host], device, Lifetime::Variable, None);
        }
    }

    pub fn remove_variable(&mut self, variable: Variable) {
        self.links.remove(&variable.host);
        if let Some(id) = self.at(variable.host).map(|entry| entry.mapping) {
            self.remove(id);
        }
    }

    /// Doing the same again is no error.
    pub fn associate(&mut self, host: Range<usize>, device: usize) -> bool {
        if let Some(entry) = self.find(&host) {
            return entry.contains(&host) && entry.device_address(host.start) == device;
        }
        self.insert(&[host], device, Lifetime::Associated, None);
        true
    }

    pub fn disassociate(&mut self, host: usize) -> bool {
        let id = self.entries.get(&host).map(|entry| entry.mapping);
        let id = id.filter(|id| self.mappings[id].lifetime == Lifetime::Associated);
        id.map(|id| self.remove(id)).is_some()
    }

    /// Whether a region would see or leave the same data if this table were empty.
    pub fn is_irrelevant_to(&self, items: &[Item]) -> bool {
        items.iter().all(|item| {
            let mut entries = self.overlapping(item.range());
            let is_input = matches!(item.kind, Kind::Storage(motion) if !motion.from)
                || matches!(item.kind, Kind::Descriptor | Kind::Pointer { .. });
            entries.all(|entry| is_input && !entry.is_resident)
        })
    }
}
