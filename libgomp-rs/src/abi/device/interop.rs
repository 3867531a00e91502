//! The routines for `interop` objects. Their safety contract is that the object is valid.

use std::ffi::{CStr, c_char};

use super::{c_text, fortran_text};
use crate::device::interop::{self, Property};

export!(
    only "omp_get_num_interop_properties",
    "GOMP_5.1.3",
    own_properties
);
extern "C" fn own_properties(_object: usize) -> i32 {
    0
}

macro_rules! export_value {
    ($name:literal, $function:ident, $kind:expr) => {
        export!(only $name, "GOMP_5.1.3", $function);
        unsafe extern "C" fn $function(object: usize, property: i32, code: Option<&mut i32>) -> usize {
            // SAFETY: OpenMP's contract.
            unsafe { interop::value(object, $kind, property, code) }
        }
    };
}

export_value!("omp_get_interop_int", integer, Property::Integer);
export_value!("omp_get_interop_ptr", pointer, Property::Pointer);
export_value!("omp_get_interop_str", text, Property::Text);

/// # Safety
/// `text` is null, or a C string that lasts.
unsafe fn lasting(text: *const c_char) -> Option<&'static CStr> {
    // SAFETY: the caller's contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

export!(only "omp_get_interop_str_", "GOMP_5.1.3", fortran_value);
unsafe extern "C" fn fortran_value(
    result: &mut *const c_char,
    length: &mut usize,
    object: usize,
    property: i32,
    code: Option<&mut i32>,
) {
    // SAFETY: OpenMP's contract.
    let value = unsafe { lasting(text(object, property, code) as *const c_char) };
    fortran_text(result, length, value);
}

export!(only "omp_get_interop_name", "GOMP_5.1.3", name);
extern "C" fn name(_object: usize, property: i32) -> *const c_char {
    c_text(interop::property_name(property))
}

export!(only "omp_get_interop_name_", "GOMP_5.1.3", fortran_name);
extern "C" fn fortran_name(
    result: &mut *const c_char,
    length: &mut usize,
    _object: usize,
    property: i32,
) {
    fortran_text(result, length, interop::property_name(property));
}

export!(only "omp_get_interop_type_desc", "GOMP_5.1.3", type_name);
unsafe extern "C" fn type_name(object: usize, property: i32) -> *const c_char {
    // SAFETY: OpenMP's contract.
    unsafe { interop::type_name(object, property) }
}

export!(
    only "omp_get_interop_type_desc_",
    "GOMP_5.1.3",
    fortran_type_name
);
unsafe extern "C" fn fortran_type_name(
    result: &mut *const c_char,
    length: &mut usize,
    object: usize,
    property: i32,
) {
    // SAFETY: OpenMP's contract.
    fortran_text(result, length, unsafe {
        lasting(type_name(object, property))
    });
}

export!(only "omp_get_interop_rc_desc", "GOMP_5.1.3", describe);
extern "C" fn describe(_object: usize, code: i32) -> *const c_char {
    c_text(interop::describe(code))
}

export!(only "omp_get_interop_rc_desc_", "GOMP_5.1.3", fortran_describe);
extern "C" fn fortran_describe(
    result: &mut *const c_char,
    length: &mut usize,
    _object: usize,
    code: i32,
) {
    fortran_text(result, length, interop::describe(code));
}
