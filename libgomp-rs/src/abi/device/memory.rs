//! The routines for device memory. Fortran calls these very functions, by `bind(c)`.
//!
//! Pointers are valid as OpenMP requires, which is every function's safety contract.

use std::ffi::c_void;

use ctor::ctor;
use libc::EINVAL;

use super::default_device;
use crate::abi::array::array;
use crate::abi::gomp::depend;
use crate::device::memory::{self, Space, Transfer, Window};
use crate::memory::managed;
use crate::task;
use crate::thread::{self, Thread};

/// What `omp_target_memcpy_rect` answers when asked how many dimensions it supports.
const MAX_DIMENSIONS: i32 = i32::MAX;

#[ctor(unsafe)]
fn lend_managed_memory() {
    managed::LENDER.set(&managed::Lender {
        allocate: memory::allocate_managed,
        free: memory::free_managed,
    });
}

fn space(device: i32) -> Option<Space> {
    Space::of(device, default_device())
}

fn status(succeeded: bool) -> i32 {
    if succeeded { 0 } else { EINVAL }
}

export!(with_caller "omp_target_alloc", "OMP_4.5", allocate);
extern "C" fn allocate(size: usize, device: i32) -> usize {
    let caller = thread::caller();
    space(device).map_or(0, |space| space.allocate(size, caller))
}

export!("omp_target_free", "OMP_4.5", free);
unsafe extern "C" fn free(address: usize, device: i32) {
    if let Some(space) = space(device) {
        // SAFETY: OpenMP's contract.
        unsafe { space.free(address) }
    }
}

export!("omp_target_is_present", "OMP_4.5", is_present);
extern "C" fn is_present(host: usize, device: i32) -> i32 {
    (host != 0 && space(device).is_some_and(|space| space.is_present(host))).into()
}

export!("omp_target_is_accessible", "OMP_5.1.1", is_accessible);
extern "C" fn is_accessible(address: usize, size: usize, device: i32) -> i32 {
    let is_accessible = |space: Space| space.is_accessible(address, size);
    (address != 0 && size != 0 && space(device).is_some_and(is_accessible)).into()
}

export!("omp_get_mapped_ptr", "OMP_5.1.1", mapped_pointer);
extern "C" fn mapped_pointer(host: usize, device: i32) -> usize {
    space(device).map_or(0, |space| space.mapped_pointer(host))
}

export!("omp_target_associate_ptr", "OMP_4.5", associate);
extern "C" fn associate(
    host: usize,
    address: usize,
    size: usize,
    offset: usize,
    device: i32,
) -> i32 {
    let associate = |space: Space| space.associate(host, address.wrapping_add(offset), size);
    status(space(device).is_some_and(associate))
}

export!("omp_target_disassociate_ptr", "OMP_4.5", disassociate);
extern "C" fn disassociate(host: usize, device: i32) -> i32 {
    status(space(device).is_some_and(|space| space.disassociate(host)))
}

/// When a transfer takes place.
#[derive(Clone, Copy)]
enum Timing {
    Now,
    /// As a task, which depends on this many `omp_depend_t` objects.
    Task(i32, *const c_void),
}

/// # Safety
/// As for [`Transfer::perform`], and the dependence objects are valid.
unsafe fn start(caller: usize, transfer: Option<Transfer>, timing: Timing) -> i32 {
    let Some(transfer) = transfer else {
        return EINVAL;
    };
    // SAFETY: the caller's contract.
    unsafe {
        let Timing::Task(count, objects) = timing else {
            return status(transfer.perform(caller).is_ok());
        };
        let dependences = depend::decode_objects(count.max(0) as _, objects as _);
        task::spawn_closure(
            Thread::current(),
            caller,
            &dependences,
            task::Work::Movement,
            move || {
                transfer.perform_or_stop(caller);
            },
        );
    }
    0
}

/// `$timing` may use the parameters that the asynchronous form adds.
macro_rules! copy_routines {
    ($copy:ident, $copy_volume:ident, $fill:ident, ($($extra:ident: $type:ty),*), $timing:expr) => {
        unsafe extern "C" fn $copy(
            to: usize,
            from: usize,
            length: usize,
            to_offset: usize,
            from_offset: usize,
            to_device: i32,
            from_device: i32,
            $($extra: $type),*
        ) -> i32 {
            let caller = thread::caller();
            let (to, from) = (to.wrapping_add(to_offset), from.wrapping_add(from_offset));
            let spaces = space(to_device).zip(space(from_device));
            let transfer = spaces.map(|spaces| Transfer::bytes(spaces, to, from, length));
            // SAFETY: OpenMP's contract.
            unsafe { start(caller, transfer, $timing) }
        }

        unsafe extern "C" fn $copy_volume(
            to: usize,
            from: usize,
            element_size: usize,
            rank: i32,
            volume: *const usize,
            to_offsets: *const usize,
            from_offsets: *const usize,
            to_dimensions: *const usize,
            from_dimensions: *const usize,
            to_device: i32,
            from_device: i32,
            $($extra: $type),*
        ) -> i32 {
            let caller = thread::caller();
            if to == 0 && from == 0 {
                return MAX_DIMENSIONS;
            }
            // SAFETY: each array has `rank` elements.
            let axes = |start| unsafe { array(start, rank.max(0) as usize) }.to_vec();
            let window = |base, offsets, dimensions| Window {
                base,
                offsets: axes(offsets),
                dimensions: axes(dimensions),
            };
            let to = window(to, to_offsets, to_dimensions);
            let from = window(from, from_offsets, from_dimensions);
            let spaces = space(to_device).zip(space(from_device));
            let transfer = spaces
                .and_then(|spaces| Transfer::volume(spaces, to, from, axes(volume), element_size));
            // SAFETY: OpenMP's contract.
            unsafe { start(caller, transfer, $timing) }
        }

        unsafe extern "C" fn $fill(
            address: usize,
            value: i32,
            length: usize,
            device: i32,
            $($extra: $type),*
        ) -> usize {
            let caller = thread::caller();
            let fill = |space| Transfer::Fill(space, address, value as u8, length);
            // SAFETY: OpenMP's contract.
            unsafe { start(caller, space(device).map(fill), $timing) };
            address
        }
    };
}

export!(with_caller "omp_target_memcpy", "OMP_4.5", copy);
export!(with_caller "omp_target_memcpy_rect", "OMP_4.5", copy_volume);
export!(with_caller "omp_target_memset", "GOMP_6.0.1", fill);
copy_routines!(copy, copy_volume, fill, (), Timing::Now);

export!(with_caller "omp_target_memcpy_async", "OMP_5.1.1", copy_later);
export!(with_caller "omp_target_memcpy_rect_async", "OMP_5.1.1", copy_volume_later);
export!(with_caller "omp_target_memset_async", "GOMP_6.0.1", fill_later);
copy_routines!(
    copy_later,
    copy_volume_later,
    fill_later,
    (count: i32, objects: *const c_void),
    Timing::Task(count, objects)
);
