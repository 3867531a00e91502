//! The calls by which a module's constructor and destructor hand over its device code.

use crate::device::{self, image};

export!("GOMP_offload_register_ver", "GOMP_4.5", register);
/// # Safety
/// As for [`image::register`].
unsafe extern "C" fn register(version: u32, table: *const [usize; 2], target: i32, code: usize) {
    // SAFETY: the caller's contract.
    unsafe { image::register(version, table, target, code) }
}

export!("GOMP_offload_register", "GOMP_4.0.1", old_register);
/// # Safety
/// As for [`image::register`].
unsafe extern "C" fn old_register(table: *const [usize; 2], target: i32, code: usize) {
    // SAFETY: the caller's contract.
    unsafe { image::register(0, table, target, code) }
}

export!("GOMP_offload_unregister_ver", "GOMP_4.5", unregister);
extern "C" fn unregister(_version: u32, _table: usize, _target: i32, code: usize) {
    device::unregister_image(code);
}

export!("GOMP_offload_unregister", "GOMP_4.0.1", old_unregister);
extern "C" fn old_unregister(_table: usize, _target: i32, code: usize) {
    device::unregister_image(code);
}
