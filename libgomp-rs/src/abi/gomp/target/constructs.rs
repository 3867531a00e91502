//! `target`, `target data`, `target update`, and `target enter data` and `exit data`.
//!
//! The arrays that GCC passes are valid for the call, which is every function's safety contract.

use std::ffi::c_void;
use std::ptr;

use super::allocators;
use super::maps::{self, MapList, PackedKind};
use crate::abi::gomp::depend;
use crate::device::construct::{self, Directive, Movement};
use crate::device::item::Body;
use crate::device::region::Region;
use crate::thread::{self, Thread};

const NOWAIT: u32 = 1;
const EXIT_DATA: u32 = 2;

/// # Safety
/// `dependences` is null, or a dependence array.
pub unsafe fn directive(device: i32, flags: u32, dependences: *const c_void) -> Directive {
    Directive {
        caller: thread::caller(),
        device,
        nowait: flags & NOWAIT != 0,
        // SAFETY: the caller's contract.
        dependences: unsafe { depend::decode(dependences as _) },
    }
}

/// Names the arrays of a map list, which every entry point takes in this order.
fn list<K>(
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const K,
) -> MapList<K> {
    MapList {
        count,
        addresses,
        sizes,
        kinds,
    }
}

export!(with_caller "GOMP_target_ext", "GOMP_4.5", target);
unsafe extern "C" fn target(
    device: i32,
    body: Body,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
    flags: u32,
    dependences: *const c_void,
    arguments: *const isize,
) {
    // SAFETY: GCC's contract.
    unsafe {
        let directive = directive(device, flags, dependences);
        let mut items = list(count, addresses, sizes, kinds).decode();
        let _allocators = allocators::make(&mut items);
        let region = Region::new(body, items, maps::limits(arguments));
        construct::target(Thread::current(), &directive, region);
    }
}

export!(with_caller "GOMP_target", "GOMP_4.0", old_target);
unsafe extern "C" fn old_target(
    device: i32,
    body: Body,
    _unused: *const c_void,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u8,
) {
    // SAFETY: GCC's contract.
    unsafe {
        let directive = directive(device, 0, ptr::null());
        let items = list(count, addresses, sizes, kinds).decode();
        let region = Region::new(body, items, Default::default());
        construct::target(Thread::current(), &directive, region);
    }
}

/// # Safety
/// As for [`MapList::decode`].
unsafe fn begin_data(device: i32, list: MapList<impl PackedKind>) {
    // SAFETY: the caller's contract. GCC reads translated pointers back from the addresses.
    unsafe {
        let directive = directive(device, 0, ptr::null());
        let translated = |index: usize, pointer| list.addresses.add(index).write(pointer);
        construct::begin_data(Thread::current(), &directive, &list.decode(), translated);
    }
}

export!(with_caller "GOMP_target_data_ext", "GOMP_4.5", data);
unsafe extern "C" fn data(
    device: i32,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
) {
    // SAFETY: GCC's contract.
    unsafe { begin_data(device, list(count, addresses, sizes, kinds)) }
}

export!(with_caller "GOMP_target_data", "GOMP_4.0", old_data);
unsafe extern "C" fn old_data(
    device: i32,
    _unused: *const c_void,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u8,
) {
    // SAFETY: GCC's contract.
    unsafe { begin_data(device, list(count, addresses, sizes, kinds)) }
}

export!("GOMP_target_end_data", "GOMP_4.0", end_data);
extern "C" fn end_data() {
    construct::end_data(Thread::current());
}

export!(with_caller "GOMP_target_update_ext", "GOMP_4.5", update);
unsafe extern "C" fn update(
    device: i32,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
    flags: u32,
    dependences: *const c_void,
) {
    // SAFETY: GCC's contract.
    unsafe {
        let directive = directive(device, flags, dependences);
        let items = list(count, addresses, sizes, kinds).decode();
        construct::move_data(Thread::current(), &directive, Movement::Update, items);
    }
}

export!(with_caller "GOMP_target_update", "GOMP_4.0", old_update);
unsafe extern "C" fn old_update(
    device: i32,
    _unused: *const c_void,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u8,
) {
    // SAFETY: GCC's contract.
    unsafe {
        let directive = directive(device, 0, ptr::null());
        let items = list(count, addresses, sizes, kinds).decode();
        construct::move_data(Thread::current(), &directive, Movement::Update, items);
    }
}

export!(with_caller "GOMP_target_enter_exit_data", "GOMP_4.5", enter_or_exit);
unsafe extern "C" fn enter_or_exit(
    device: i32,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
    flags: u32,
    dependences: *const c_void,
) {
    let movement = match flags & EXIT_DATA {
        0 => Movement::Enter,
        _ => Movement::Exit,
    };
    // SAFETY: GCC's contract.
    unsafe {
        let directive = directive(device, flags, dependences);
        let items = list(count, addresses, sizes, kinds).decode();
        construct::move_data(Thread::current(), &directive, movement, items);
    }
}

// Only host code reaches this, and there a function's address needs no translation.
export!("GOMP_target_map_indirect_ptr", "GOMP_5.1.2", same_pointer);
extern "C" fn same_pointer(function: *mut c_void) -> *mut c_void {
    function
}
