//! Decodes what GCC passes to a target construct: its map list and its launch arguments.

use crate::abi::array::array;
use crate::device::item::{Item, Items, Kind, Limits, Motion};

/// The three parallel arrays of a map list. `K` is `u8` in the entry points of OpenMP 4.0.
pub struct MapList<K> {
    pub count: usize,
    pub addresses: *mut usize,
    pub sizes: *const usize,
    pub kinds: *const K,
}

/// A map kind with the logarithm of an alignment above it.
pub trait PackedKind: Copy {
    const KIND_BITS: u32;
    fn bits(self) -> u16;
}

impl PackedKind for u8 {
    const KIND_BITS: u32 = 3;
    fn bits(self) -> u16 {
        self.into()
    }
}

impl PackedKind for u16 {
    const KIND_BITS: u32 = 8;
    fn bits(self) -> u16 {
        self
    }
}

impl<K: PackedKind> MapList<K> {
    /// # Safety
    /// Each array has `count` elements, as GCC lays them out.
    pub unsafe fn decode(&self) -> Items {
        // SAFETY: the caller's contract.
        let (addresses, sizes, kinds) = unsafe {
            (
                array(self.addresses, self.count),
                array(self.sizes, self.count),
                array(self.kinds, self.count),
            )
        };
        let items = addresses.iter().zip(sizes).zip(kinds);
        let item = |((&host, &size), &packed): ((&usize, &usize), &K)| Item {
            host,
            size,
            kind: kind((packed.bits() & ((1 << K::KIND_BITS) - 1)) as u8),
            align: 1usize.wrapping_shl((packed.bits() >> K::KIND_BITS).into()),
        };
        let mut items: Items = items.map(item).collect();
        // GCC names a `firstprivate` descriptor by its slot in this very list.
        for item in items
            .iter_mut()
            .filter(|it| matches!(it.kind, Kind::Attach { .. }))
        {
            if addresses
                .as_ptr_range()
                .contains(&(item.host as *const usize))
            {
                let descriptor = (item.host - self.addresses as usize) / size_of::<usize>();
                item.kind = Kind::PrivatePointer { descriptor };
            }
        }
        // SAFETY: the caller's contract.
        unsafe { expand_iterators(&mut items) };
        items
    }
}

/// From GCC 16, an item of this size is a clause with an `iterator`. It points to a count, which
/// that many pairs of an address and a size follow.
const ITERATOR: usize = usize::MAX;

/// The first iteration takes the clause's place among a region's arguments. The others go at the end.
///
/// # Safety
/// The items are GCC's.
unsafe fn expand_iterators(items: &mut Items) {
    // A pointer's size alone proves nothing: it is -1 for `bytes[-1:n]` too.
    let is_proof = |item: &Item| item.size == ITERATOR && !item.kind.names_pointer();
    if !items.iter().any(is_proof) {
        return;
    }
    for index in 0..items.len() {
        let clause = items[index];
        if clause.size != ITERATOR {
            continue;
        }
        let count = clause.host as *const usize;
        // SAFETY: the caller's contract.
        let pairs = unsafe { array(count.add(1).cast::<[usize; 2]>(), count.read()) };
        let iteration = |&[host, size]: &[usize; 2]| Item {
            host,
            size,
            ..clause
        };
        let mut iterations = pairs.iter().map(iteration);
        items[index] = iterations.next().unwrap_or(Item {
            kind: Kind::Value,
            ..clause
        });
        items.extend(iterations);
    }
}

/// The numbers are those of GCC's `gomp_map_kind`.
fn kind(code: u8) -> Kind {
    let plain = Motion {
        to: code & 1 != 0,
        from: code & 2 != 0,
        ..Motion::NONE
    };
    let always = Motion {
        always: true,
        ..plain
    };
    match code {
        0x00..=0x03 => Kind::Storage(plain),
        0x04 => Kind::Pointer { may_dangle: false },
        0x05 => Kind::Descriptor,
        0x06 => Kind::Storage(Motion {
            present: true,
            ..Motion::NONE
        }),
        0x07 => Kind::Delete,
        0x0c => Kind::Firstprivate,
        0x0d => Kind::Value,
        0x0e | 0x10 => Kind::UseDevicePointer,
        0x0f => Kind::EmptySection { delete: false },
        0x11..=0x13 => Kind::Storage(always),
        0x17 => Kind::Storage(Motion::NONE),
        0x1c | 0x5c => Kind::Struct,
        0x1d => Kind::AlwaysPointer,
        0x1e => Kind::Pointer { may_dangle: true },
        0x1f => Kind::EmptySection { delete: true },
        0x50 => Kind::Attach { may_dangle: false },
        0x51 => Kind::Detach,
        0x52 => Kind::Attach { may_dangle: true },
        0x53 => Kind::Allocator,
        0x60..=0x63 => Kind::Storage(Motion {
            implicit: true,
            ..plain
        }),
        0x95..=0x97 => Kind::Storage(Motion {
            present: true,
            ..always
        }),
        _ => Kind::Unknown(code),
    }
}

/// Reads `num_teams` and `thread_limit` from a region's launch arguments.
///
/// # Safety
/// `arguments` is null, or a list laid out by GCC that ends with 0.
pub unsafe fn limits(mut arguments: *const isize) -> Limits {
    const VALUE_FOLLOWS: isize = 1 << 7;
    const DEVICE_AND_NAME: isize = 0xff7f;
    const NUM_TEAMS: isize = 1 << 8;
    const THREAD_LIMIT: isize = 2 << 8;
    let mut limits = Limits::default();
    if arguments.is_null() {
        return limits;
    }
    // SAFETY: the caller's contract; nothing is read past the final 0.
    let mut next = || unsafe {
        let word = arguments.read();
        arguments = arguments.add(1);
        word
    };
    loop {
        let word = next();
        let value = match word {
            0 => return limits,
            _ if word & VALUE_FOLLOWS != 0 => next(),
            _ => word >> 16,
        };
        let value = value.clamp(Limits::NO_TEAMS as isize, i32::MAX as isize) as i32;
        match word & DEVICE_AND_NAME {
            NUM_TEAMS => limits.teams = value,
            THREAD_LIMIT => limits.threads = value,
            _ => {}
        }
    }
}
