//! Maps the items of a construct: first their storage, then the pointers between them.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::exit::{References, Release};
use super::plan::{Allocate, Plan, Step};
use super::table::{Lifetime, MappingId, Table, not_present, partly_mapped, unknown_kind};
use crate::device::driver::{ALIGNMENT, Block, Result};
use crate::device::item::{Item, Kind, Motion, POINTER_SIZE, private_pointers};

/// Up to this size, a copy costs little more than the asking, so items share one.
const SMALL_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Region,
    DataRegion,
    /// Its items may leave one by one, so they share no memory.
    EnterData,
}

pub struct Entered {
    pub references: References,
    /// What the device sees of each item.
    pub values: Vec<usize>,
    /// Where a region finds the values.
    pub arguments: usize,
}

/// After an error the table is unusable.
///
/// # Safety
/// The items are GCC's, so the pointers that they name can be read.
pub unsafe fn enter(
    table: &mut Table,
    items: &[Item],
    purpose: Purpose,
    allocate: Allocate,
    keeps_unmapped_pointers: &dyn Fn() -> bool,
) -> Result<(Entered, Plan)> {
    let mut entering = Entering {
        first_new: table.next_id(),
        table,
        items,
        purpose,
        allocate,
        keeps_unmapped_pointers,
        plan: Plan::default(),
        references: References {
            is_region: purpose == Purpose::Region,
            ..References::default()
        },
        values: items.iter().map(|item| item.host).collect(),
        counted: FxHashSet::default(),
        to_aim: Vec::new(),
        frame: None,
    };
    let in_use = || (0..items.len()).filter(|&index| items[index].host != 0);
    in_use().try_for_each(|index| entering.map_storage(index))?;
    in_use().try_for_each(|index| entering.resolve_pointer(index))?;
    let pointers = private_pointers(items, |index| entering.values[index]);
    let stores = pointers.map(|(device, value)| Step::Store { device, value });
    entering.plan.steps.extend(stores);
    let entered = Entered {
        arguments: entering.store_arguments()?,
        references: entering.references,
        values: entering.values,
    };
    Ok((entered, entering.plan))
}

struct Entering<'a, 'b> {
    table: &'a mut Table,
    items: &'a [Item],
    purpose: Purpose,
    allocate: Allocate<'b>,
    keeps_unmapped_pointers: &'a dyn Fn() -> bool,
    plan: Plan,
    references: References,
    values: Vec<usize>,
    /// This construct made the mappings from this one on.
    first_new: MappingId,
    /// A construct counts once for each mapping, however many of its items lie there.
    counted: FxHashSet<MappingId>,
    /// The pointer items whose device copy is new, in order.
    to_aim: Vec<usize>,
    frame: Option<Arc<Block>>,
}

/// The value of the pointer that `item` names.
fn pointer_in(item: &Item) -> usize {
    // SAFETY: the contract of `enter`.
    unsafe { (item.host as *const usize).read_unaligned() }
}

fn is_unattached_pointer(item: &Item) -> bool {
    matches!(item.kind, Kind::Pointer { .. } | Kind::AlwaysPointer)
}

fn pointee_missing(item: &Item) -> String {
    format!("the pointer at {:#x} leads to no mapped data", item.host)
}

impl Entering<'_, '_> {
    fn map_storage(&mut self, index: usize) -> Result {
        let item = self.items[index];
        match item.kind {
            Kind::Storage(motion) => self.map_item(index, motion),
            Kind::Descriptor => self.map_descriptor(index),
            Kind::Struct => self.map_members(index),
            Kind::Pointer { .. } => {
                if self.table.find(&item.range()).is_none() {
                    self.to_aim.push(index);
                }
                self.map_item(index, Motion::NONE)
            }
            Kind::Firstprivate => {
                let (device, block) = self.place(item.size, item.align)?;
                self.references.private.push(block);
                self.values[index] = device;
                let host = item.host..item.host + item.size;
                let upload = (item.size > 0).then_some(Step::Upload { host, device });
                self.plan.steps.extend(upload);
                Ok(())
            }
            Kind::Unknown(code) => Err(unknown_kind(code)),
            _ => Ok(()),
        }
    }

    /// An empty item keeps its host address, which is never followed.
    fn map_item(&mut self, index: usize, motion: Motion) -> Result {
        let item = self.items[index];
        let wanted = item.range();
        if wanted.is_empty() {
            return Ok(());
        }
        if self.table.find(&wanted).is_none() {
            // A Fortran array is present if its descriptor is, even if it was allocated since.
            let descriptor = (self.items.get(index + 1)).filter(|it| it.kind == Kind::Descriptor);
            let is_described = || descriptor.is_some_and(|it| self.table.at(it.host).is_some());
            if motion.present && !is_described() {
                return Err(not_present(&wanted));
            }
            self.create(std::slice::from_ref(&wanted), item.host, item.align)?;
        }
        let Some(entry) = self.table.find(&wanted) else {
            return Ok(());
        };
        let covers = wanted.start <= entry.host.start && entry.host.end <= wanted.end;
        let range = match entry.contains(&wanted) {
            true => wanted,
            false if motion.implicit && covers => entry.host.clone(),
            false => return Err(partly_mapped(&wanted, entry)),
        };
        self.values[index] = entry.device_address(item.host);
        if motion.to && (motion.always || entry.mapping >= self.first_new) {
            self.plan.upload(self.table, entry, range.clone());
        }
        self.add_reference(range, motion);
        Ok(())
    }

    fn add_reference(&mut self, range: Range<usize>, motion: Motion) {
        let Some(entry) = self.table.find_mut(&range) else {
            return;
        };
        entry.is_resident |= motion.from || self.purpose != Purpose::Region;
        let mapping = entry.mapping;
        if self.counted.insert(mapping)
            && let Some(counted) = self.table.mapping(mapping)
            && let Lifetime::Counted(count) = &mut counted.lifetime
        {
            *count += 1;
            counted.regions += usize::from(self.references.is_region);
        }
        self.references.releases.push(Release {
            mapping,
            range,
            motion,
            deletes: false,
        });
    }

    /// A descriptor that is mapped already is sent again when its array has changed.
    fn map_descriptor(&mut self, index: usize) -> Result {
        let range = self.items[index].range();
        let is_inside = |item: &&Item| is_unattached_pointer(item) && range.contains(&item.host);
        let count = self.items[index + 1..].iter().take_while(is_inside).count();
        let pointers = &self.items[index + 1..][..count];
        let has_null = pointers.iter().any(|item| pointer_in(item) == 0);
        let is_forced = pointers.iter().any(|item| item.kind == Kind::AlwaysPointer);
        let is_sent = self.table.find(&range).is_none_or(|entry| {
            let is_new = entry.mapping >= self.first_new && entry.host == range;
            is_new || is_forced || entry.awaits_pointee && count > 0 && !has_null
        });
        let motion = Motion {
            to: is_sent,
            always: is_sent,
            ..Motion::NONE
        };
        self.map_item(index, motion)?;
        if is_sent && let Some(entry) = self.table.find_mut(&range) {
            entry.awaits_pointee |= has_null;
            self.to_aim.extend(index + 1..=index + count);
        }
        Ok(())
    }

    /// Lays the members out as on the host. Each is then mapped as an item of its own.
    fn map_members(&mut self, index: usize) -> Result {
        let base = self.items[index];
        let members = self.items[index + 1..].iter().take(base.size);
        let is_storage = |it: &&Item| !matches!(it.kind, Kind::EmptySection { .. }) && it.host != 0;
        let mut parts: SmallVec<[_; 8]> = members
            .clone()
            .filter(is_storage)
            .map(Item::range)
            .collect();
        parts.retain(|part| part.start < part.end);
        parts.sort_by_key(|part| part.start);
        parts.dedup_by(|next, part| {
            let overlaps = next.start < part.end;
            if overlaps {
                part.end = part.end.max(next.end);
            }
            overlaps
        });
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else {
            // From GCC 14, an empty member stands for one that may be mapped already.
            if let Some(entry) = members.clone().find_map(|it| self.table.at(it.host)) {
                self.values[index] = entry.device_address(base.host);
            }
            return Ok(());
        };
        if self
            .table
            .find(&(base.host.min(first.start)..last.end))
            .is_none()
        {
            self.create(&parts, base.host, base.align)?;
        }
        let device_base = |part| Some(self.table.find(part)?.device_address(base.host));
        match device_base(first) {
            Some(device) if parts.iter().all(|part| device_base(part) == Some(device)) => {
                self.values[index] = device;
                Ok(())
            }
            // The words are libgomp's, since GCC's tests look for them.
            _ => Err(format!(
                "Trying to map into device [{:#x}..{:#x}) structure element when other mapped \
                 elements from the same structure weren't mapped together with it",
                first.start, last.end
            )),
        }
    }

    /// Makes one mapping of `parts`, in which `origin` would have the alignment `align`.
    fn create(&mut self, parts: &[Range<usize>], origin: usize, align: usize) -> Result {
        let span = parts[0].start..parts[parts.len() - 1].end;
        let lifetime = Lifetime::Counted(0);
        if self.is_reached_through_shared_pointer(span.start) {
            self.table.insert(parts, span.start, lifetime, None);
            return Ok(());
        }
        let padding = span.start.wrapping_sub(origin) % align;
        let (start, block) = self.place(padding + span.len(), align)?;
        let device = start + padding;
        self.table.insert(parts, device, lifetime, Some(block));
        if let Some((variable, pointer)) = self.table.link_at(span.start) {
            self.plan.steps.push(Step::Store {
                device: pointer,
                value: device.wrapping_sub(span.start - variable),
            });
        }
        self.plan.claimed.extend_from_slice(parts);
        Ok(())
    }

    /// A pointer in the host's own storage cannot be aimed at a copy, so its target is shared too.
    fn is_reached_through_shared_pointer(&self, host: usize) -> bool {
        self.table.shares_variables
            && self.items.iter().any(|item| {
                (is_unattached_pointer(item) || matches!(item.kind, Kind::Attach { .. }))
                    && self.table.at(item.host).is_some_and(|it| it.is_shared())
                    && pointer_in(item).wrapping_add(item.size) == host
            })
    }

    /// Finds room in the frame, or else in a block of its own.
    fn place(&mut self, size: usize, align: usize) -> Result<(usize, Arc<Block>)> {
        if size <= SMALL_BYTES && self.purpose != Purpose::EnterData {
            let frame = self.frame()?;
            let start = self.plan.frame.end.next_multiple_of(align);
            if start + size <= frame.end() {
                self.plan.frame.end = start + size;
                return Ok((start, frame));
            }
        }
        let block = Arc::new((self.allocate)(size, align)?);
        self.plan.blocks.push(block.clone());
        Ok((block.start(), block))
    }

    /// The block for a region's arguments, which come first, and for the small items.
    fn frame(&mut self) -> Result<Arc<Block>> {
        if let Some(frame) = &self.frame {
            return Ok(frame.clone());
        }
        let arguments = match self.purpose {
            Purpose::Region => self.items.len() * POINTER_SIZE,
            _ => 0,
        };
        let room = |item: &Item| match item.kind {
            Kind::Value => 0,
            Kind::Firstprivate => item.size.saturating_add(item.align),
            _ => item.range().len().saturating_add(item.align),
        };
        let small = self
            .items
            .iter()
            .map(room)
            .filter(|&it| it <= SMALL_BYTES + ALIGNMENT);
        let frame = Arc::new((self.allocate)(arguments + small.sum::<usize>(), 1)?);
        self.plan.frame = frame.start()..frame.start() + arguments;
        self.plan.blocks.push(frame.clone());
        Ok(self.frame.insert(frame).clone())
    }

    fn store_arguments(&mut self) -> Result<usize> {
        if self.purpose != Purpose::Region || self.items.is_empty() {
            return Ok(0);
        }
        let frame = self.frame()?;
        let slots = (frame.start()..).step_by(POINTER_SIZE).zip(&self.values);
        let store = |(device, &value)| Step::Store { device, value };
        self.plan.steps.extend(slots.map(store));
        self.references.private.push(frame);
        Ok(self.plan.frame.start)
    }

    fn resolve_pointer(&mut self, index: usize) -> Result {
        let item = self.items[index];
        let is_new = self.to_aim.binary_search(&index).is_ok();
        match item.kind {
            Kind::EmptySection { .. } => {
                let mapped = self.table.translate(item.host);
                self.values[index] = mapped.unwrap_or_else(|| self.unmapped(item.host));
                self.add_reference(item.range(), Motion::NONE);
            }
            Kind::UseDevicePointer => {
                self.values[index] = self.table.translate_pointer(item.host).unwrap_or(item.host);
            }
            Kind::Pointer { may_dangle } if is_new => self.aim(index, may_dangle)?,
            Kind::AlwaysPointer if is_new => self.aim(index, false)?,
            Kind::AlwaysPointer => {
                let target = index.checked_sub(1).map_or(0, |before| self.values[before]);
                let value = if target == 0 {
                    0
                } else {
                    target.wrapping_sub(item.size)
                };
                self.set_pointer(index, value)?;
            }
            Kind::Attach { may_dangle } => self.attach(index, may_dangle)?,
            _ => {}
        }
        Ok(())
    }

    /// What the device sees of a pointer that leads to no mapped data.
    fn unmapped(&self, pointer: usize) -> usize {
        let is_device_pointer = self
            .table
            .is_allocated(&(pointer..pointer.saturating_add(1)));
        match is_device_pointer || (self.keeps_unmapped_pointers)() {
            true => pointer,
            false => 0,
        }
    }

    /// Makes the device's copy of a pointer lead to the device's copy of its target.
    fn aim(&mut self, index: usize, may_dangle: bool) -> Result {
        let item = self.items[index];
        let pointer = pointer_in(&item);
        let target = pointer.wrapping_add(item.size);
        let is_empty_item = |other: &Item| other.host == target && other.size == 0;
        let value = match self.table.translate_pointer(target) {
            _ if pointer == 0 => 0,
            Some(device) => device.wrapping_sub(item.size),
            None if may_dangle => self.unmapped(pointer),
            // An array of no elements is still allocated.
            None if self.items.iter().any(is_empty_item) => pointer,
            None => return Err(pointee_missing(&item)),
        };
        self.set_pointer(index, value)
    }

    fn set_pointer(&mut self, index: usize, value: usize) -> Result {
        let item = self.items[index];
        let range = item.range();
        let entry = self.table.find(&range).filter(|it| it.contains(&range));
        let entry =
            entry.ok_or_else(|| format!("the pointer at {:#x} is not mapped", item.host))?;
        self.plan.set_pointer(self.table, entry, item.host, value);
        self.values[index] = entry.device_address(item.host);
        Ok(())
    }

    /// A pointer that is not mapped itself has nothing to attach.
    fn attach(&mut self, index: usize, may_dangle: bool) -> Result {
        let host = self.items[index].host;
        let Some(entry) = self.table.find_mut(&self.items[index].range()) else {
            return Ok(());
        };
        self.values[index] = entry.device_address(host);
        self.references.attached.push(host);
        let attachments = entry.attached.entry(host).or_default();
        attachments.count += 1;
        attachments.regions += usize::from(self.references.is_region);
        if attachments.count == 1 {
            self.aim(index, may_dangle)?;
        }
        Ok(())
    }
}
