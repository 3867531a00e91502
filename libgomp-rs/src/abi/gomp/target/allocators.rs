//! The allocators that a target region's `uses_allocators` clause makes, from GCC 17.
//!
//! Each goes to the region as `firstprivate` data, whose address is its handle there. So it needs no
//! more care, wherever and whenever the region runs.

use crate::abi::array::array;
use crate::abi::routines::allocators::Trait;
use crate::device::item::{Item, Kind};
use crate::memory::Allocator;
use crate::settings::allocator::{NULL, Traits};

#[repr(C)]
struct Descriptor {
    space: usize,
    count: usize,
    traits: *const Trait,
}

/// Replaces the descriptors among `items` by allocators, which last as long as the result.
///
/// # Safety
/// The items are GCC's.
pub unsafe fn make(items: &mut [Item]) -> Vec<Option<Allocator>> {
    let is_descriptor = |item: &&mut Item| item.kind == Kind::Allocator;
    // SAFETY: the caller's contract.
    let decode = |item: &mut Item| unsafe {
        let descriptor = &*(item.host as *const Descriptor);
        allocator(descriptor.space, array(descriptor.traits, descriptor.count))
    };
    let made: Vec<_> = items.iter_mut().filter(is_descriptor).map(decode).collect();
    for (item, allocator) in items.iter_mut().filter(is_descriptor).zip(&made) {
        (item.kind, item.host, item.size) = match allocator {
            Some(it) => (
                Kind::Firstprivate,
                std::ptr::from_ref(it) as usize,
                size_of_val(it),
            ),
            None => (Kind::Value, NULL, 0),
        };
        item.align = align_of::<Allocator>();
    }
    made
}

/// `None` if a trait is invalid, as from `omp_init_allocator`.
fn allocator(space: usize, traits: &[Trait]) -> Option<Allocator> {
    let ours = Traits::decode(space, traits.iter().map(|it| (it.key, it.value)))?;
    // By key: `sync_hint`, `alignment`, `access`, `pool_size`, `fallback`, `fb_data`, `pinned`
    // and `partition`.
    const DEFAULTS: [usize; 8] = [3, 1, 7, usize::MAX, 11, 0, 0, 15];
    let [
        hint,
        alignment,
        access,
        pool,
        fallback,
        other,
        pinned,
        partition,
    ] = std::array::from_fn(|index| {
        let given = traits.iter().rfind(|it| it.key as usize == index + 1);
        let value = given.map(|it| it.value).filter(|&it| it != usize::MAX);
        value.unwrap_or(DEFAULTS[index])
    });
    let small = hint | access << 8 | fallback << 16 | pinned << 24 | partition << 25;
    let alignment = alignment.max(size_of::<usize>());
    Some(Allocator::for_any_device(
        ours,
        [space, alignment, pool, 0, other, small, 0],
    ))
}
