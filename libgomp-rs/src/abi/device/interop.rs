//! The `interop` construct and its routines. Every object is `omp_interop_none`.

use std::ffi::{c_char, c_void};

use super::constructs::directive;
use super::{array, c_text, fortran_text};
use crate::device::{construct, interop};
use crate::thread::Thread;

export!(with_caller "GOMP_interop", "GOMP_5.1.3", interop_construct);
/// # Safety
/// The arrays are as GCC lays them out.
unsafe extern "C" fn interop_construct(
    device: i32,
    init_count: u32,
    init: *const *mut usize,
    _init_types: *const i32,
    _preferred_types: *const *const c_char,
    _use_count: u32,
    _used: *const usize,
    destroy_count: u32,
    destroy: *const *mut usize,
    flags: u32,
    dependences: *const c_void,
) {
    // SAFETY: the caller's contract.
    unsafe {
        let directive = directive(device, flags, dependences);
        construct::interop(Thread::current(), &directive, init_count > 0);
        let destroyed = array(destroy, destroy_count as usize);
        for object in array(init, init_count as usize).iter().chain(destroyed) {
            object.write(interop::NONE);
        }
    }
}

export!(
    "omp_get_num_interop_properties",
    "GOMP_5.1.3",
    own_properties
);
extern "C" fn own_properties(_object: usize) -> i32 {
    0
}

// No property has a value, which is 0 as an integer, a pointer or a string.
export!("omp_get_interop_int", "GOMP_5.1.3", value);
export!("omp_get_interop_ptr", "GOMP_5.1.3", value);
export!("omp_get_interop_str", "GOMP_5.1.3", value);
extern "C" fn value(_object: usize, property: i32, code: Option<&mut i32>) -> usize {
    if let Some(code) = code {
        *code = interop::query(property);
    }
    0
}

export!("omp_get_interop_str_", "GOMP_5.1.3", fortran_value);
extern "C" fn fortran_value(
    result: &mut *const c_char,
    length: &mut usize,
    object: usize,
    property: i32,
    code: Option<&mut i32>,
) {
    value(object, property, code);
    fortran_text(result, length, None);
}

export!("omp_get_interop_name", "GOMP_5.1.3", name);
extern "C" fn name(_object: usize, property: i32) -> *const c_char {
    c_text(interop::property_name(property))
}

export!("omp_get_interop_name_", "GOMP_5.1.3", fortran_name);
extern "C" fn fortran_name(
    result: &mut *const c_char,
    length: &mut usize,
    _object: usize,
    property: i32,
) {
    fortran_text(result, length, interop::property_name(property));
}

export!("omp_get_interop_type_desc", "GOMP_5.1.3", type_name);
extern "C" fn type_name(_object: usize, _property: i32) -> *const c_char {
    c_text(None)
}

export!(
    "omp_get_interop_type_desc_",
    "GOMP_5.1.3",
    fortran_type_name
);
extern "C" fn fortran_type_name(result: &mut *const c_char, length: &mut usize) {
    fortran_text(result, length, None);
}

export!("omp_get_interop_rc_desc", "GOMP_5.1.3", describe);
extern "C" fn describe(_object: usize, code: i32) -> *const c_char {
    c_text(interop::describe(code))
}

export!("omp_get_interop_rc_desc_", "GOMP_5.1.3", fortran_describe);
extern "C" fn fortran_describe(
    result: &mut *const c_char,
    length: &mut usize,
    _object: usize,
    code: i32,
) {
    fortran_text(result, length, interop::describe(code));
}
