//! What a target construct names: its map list, its body and its limits.

use std::ops::Range;

use smallvec::SmallVec;

pub const POINTER_SIZE: usize = size_of::<usize>();

/// The host version of a target region. It takes an array with one word for each [`Item`].
pub type Body = unsafe extern "C" fn(*mut usize);

/// `num_teams` and `thread_limit`: 0 when free, and -1 when only the region can work it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub teams: i32,
    pub threads: i32,
}

impl Limits {
    /// What GCC 13 and later pass as `teams` for a region with no such construct.
    pub const NO_TEAMS: i32 = -2;
}

/// A map type and its modifiers. `alloc` and `release` have none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Motion {
    pub to: bool,
    pub from: bool,
    pub always: bool,
    pub present: bool,
    /// No clause names the item, so it is enough that a part of it is mapped.
    pub implicit: bool,
}

impl Motion {
    pub const NONE: Self = Self {
        to: false,
        from: false,
        always: false,
        present: false,
        implicit: false,
    };
}

/// For the kinds that name a pointer, [`Item::host`] is where the pointer lies, and
/// [`Item::size`] is the distance from its value to the start of the mapped section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Storage(Motion),
    /// `map(delete:)`
    Delete,
    /// A Fortran array descriptor, which is mapped `to`. Its pointers follow it.
    Descriptor,
    /// A section of length 0, which stands for whatever is mapped there.
    EmptySection {
        delete: bool,
    },
    /// The base of a structure. [`Item::size`] counts its members, which follow it.
    Struct,
    /// A pointer that is mapped itself. Unless it may dangle, its target must be mapped too.
    Pointer {
        may_dangle: bool,
    },
    /// A pointer within mapped storage, to be aimed at the item before it.
    AlwaysPointer,
    /// A pointer within mapped storage, aimed at its target for as long as it is attached.
    Attach {
        may_dangle: bool,
    },
    Detach,
    Firstprivate,
    /// The pointer that is [`Item::size`] bytes into the `firstprivate` array descriptor at this
    /// index, to be aimed at the `firstprivate` data that is the item before it.
    PrivatePointer {
        descriptor: usize,
    },
    /// [`Item::host`] is the value itself.
    Value,
    /// `use_device_ptr` or `use_device_addr`
    UseDevicePointer,
    /// A descriptor from `uses_allocators`, until its allocator takes its place as `firstprivate` data.
    Allocator,
    Unknown(u8),
}

impl Kind {
    pub fn names_pointer(self) -> bool {
        matches!(
            self,
            Self::Pointer { .. } | Self::AlwaysPointer | Self::Attach { .. } | Self::Detach
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub host: usize,
    pub size: usize,
    pub kind: Kind,
    pub align: usize,
}

pub type Items = SmallVec<[Item; 4]>;

impl Item {
    /// The host bytes that the item may look up in a mapping table.
    pub fn range(&self) -> Range<usize> {
        let length = match self.kind {
            Kind::Storage(_) | Kind::Delete | Kind::Descriptor => self.size,
            Kind::EmptySection { .. } | Kind::UseDevicePointer => 1,
            kind if kind.names_pointer() => POINTER_SIZE,
            _ => 0,
        };
        self.host..self.host.saturating_add(length)
    }
}

/// Where each [`Kind::PrivatePointer`] lies and what it must hold, given each item's `copy`.
pub fn private_pointers(
    items: &[Item],
    copy: impl Fn(usize) -> usize,
) -> impl Iterator<Item = (usize, usize)> {
    (1..items.len()).filter_map(move |index| match items[index].kind {
        Kind::PrivatePointer { descriptor } if copy(descriptor) != 0 && copy(index - 1) != 0 => {
            Some((copy(descriptor) + items[index].size, copy(index - 1)))
        }
        _ => None,
    })
}

/// The copies of a region's `firstprivate` items.
pub struct PrivateCopies {
    _buffers: Vec<Vec<u8>>,
}

impl PrivateCopies {
    /// Copies each `firstprivate` item, and makes the item name its copy.
    ///
    /// # Safety
    /// The items' memory is readable.
    pub unsafe fn take(items: &mut [Item]) -> Self {
        let is_private = |item: &&mut Item| item.kind == Kind::Firstprivate && item.host != 0;
        let copy = |item: &mut Item| {
            let mut buffer = Vec::<u8>::with_capacity(item.size + item.align);
            let start = (buffer.as_mut_ptr() as usize).next_multiple_of(item.align);
            // SAFETY: the caller's contract; the buffer has room for the padding and the item.
            unsafe { std::ptr::copy(item.host as *const u8, start as *mut u8, item.size) };
            host_process::sanitizer::forget_accesses(start..start + item.size);
            item.host = start;
            buffer
        };
        let buffers = items.iter_mut().filter(is_private).map(copy).collect();
        for (pointer, data) in private_pointers(items, |index| items[index].host) {
            // SAFETY: the pointer lies in a descriptor's copy.
            unsafe { (pointer as *mut usize).write_unaligned(data) };
        }
        Self { _buffers: buffers }
    }
}
