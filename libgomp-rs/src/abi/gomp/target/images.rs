//! The calls by which a module's constructor and destructor hand over its device code.

use crate::device::{self, image};
use crate::openacc::delegation::Image;

export!("GOMP_offload_register_ver", "GOMP_4.5", register);
/// # Safety
/// As for [`image::register`].
unsafe extern "C" fn register(version: u32, table: *const [usize; 2], target: i32, code: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        image::register(version, table, target, code);
        Image::new(version, table as usize, target, code).register();
    }
}

export!("GOMP_offload_register", "GOMP_4.0.1", old_register);
/// # Safety
/// As for [`image::register`].
unsafe extern "C" fn old_register(table: *const [usize; 2], target: i32, code: usize) {
    // SAFETY: the caller's contract.
    unsafe { register(0, table, target, code) }
}

export!("GOMP_offload_unregister_ver", "GOMP_4.5", unregister);
extern "C" fn unregister(version: u32, table: usize, target: i32, code: usize) {
    device::unregister_image(code);
    Image::new(version, table, target, code).unregister();
}

export!("GOMP_offload_unregister", "GOMP_4.0.1", old_unregister);
extern "C" fn old_unregister(table: usize, target: i32, code: usize) {
    unregister(0, table, target, code);
}
