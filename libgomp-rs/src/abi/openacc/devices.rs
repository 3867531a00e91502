//! The routines that choose, start and describe a device.

use std::ffi::{CStr, c_char};

use host_process::diagnostic;

use crate::abi::routines::text;
use crate::openacc::profiling::Construct;
use crate::openacc::{DeviceType, host};

/// Exports a routine whose only argument is a device type, with its Fortran form.
macro_rules! export_with_type {
    ($function:ident $(-> $result:ty)?: $name:ident $fortran:ident) => {
        export_openacc!($function; "OACC_2.0": $name);

        mod $function {
            export_openacc!(by_reference; "OACC_2.0": $fortran);
            extern "C" fn by_reference(kind: &super::DeviceType) $(-> $result)? {
                super::$function(*kind)
            }
        }
    };
}

export_with_type!(count -> i32: acc_get_num_devices acc_get_num_devices_h_);
extern "C" fn count(kind: DeviceType) -> i32 {
    host::count(kind)
}

export_with_type!(initialize: acc_init acc_init_h_);
extern "C" fn initialize(kind: DeviceType) {
    if !host::initialize(kind, -1, Construct::Routine) {
        diagnostic::fatal("acc_init: device already active");
    }
}

export_with_type!(shut_down: acc_shutdown acc_shutdown_h_);
extern "C" fn shut_down(kind: DeviceType) {
    if !host::shut_down(kind, -1) {
        diagnostic::fatal("acc_shutdown: no device initialized");
    }
}

export_with_type!(set_type: acc_set_device_type acc_set_device_type_h_);
extern "C" fn set_type(kind: DeviceType) {
    host::select(kind, -1);
}

export_openacc!(current_type; "OACC_2.0": acc_get_device_type acc_get_device_type_h_);
extern "C" fn current_type() -> DeviceType {
    host::current_type()
}

export_with_type!(number -> i32: acc_get_device_num acc_get_device_num_h_);
extern "C" fn number(kind: DeviceType) -> i32 {
    host::require(kind, 0);
    host::default_number()
}

export_openacc!(set_number; "OACC_2.0": acc_set_device_num; "GOACC_2.5": GOACC_set_device);
extern "C" fn set_number(number: i32, kind: DeviceType) {
    host::select(kind, number);
}

export_openacc!(fortran_set_number; "OACC_2.0": acc_set_device_num_h_);
extern "C" fn fortran_set_number(number: &i32, kind: &DeviceType) {
    set_number(*number, *kind);
}

// Code on a device has a copy of its own, so whoever calls this one is on the host.
export!(only "acc_on_device", "OACC_2.0", runs_on);
extern "C" fn runs_on(kind: DeviceType) -> i32 {
    matches!(kind, DeviceType::HOST | DeviceType::NONE).into()
}

export!(only "acc_on_device_h_", "OACC_2.0", fortran_runs_on);
extern "C" fn fortran_runs_on(kind: &DeviceType) -> i32 {
    runs_on(*kind)
}

/// Set in the number of each property that is a string.
const IS_TEXT: i32 = 0x10000;

/// As in libgomp, programs know the host by its name, vendor and driver, and it has no sizes.
fn describe(number: i32, kind: DeviceType, property: i32) -> Option<&'static CStr> {
    host::initialize_implicitly();
    if kind != DeviceType::CURRENT {
        host::require(kind, number);
    }
    match property ^ IS_TEXT {
        1 => Some(c"GOMP"),
        2 => Some(c"GNU"),
        3 => Some(c"1.0"),
        _ => None,
    }
}

// Fortran passes the three numbers by value here.
export_openacc!(size_property; "OACC_2.6": acc_get_property acc_get_property_h_);
extern "C" fn size_property(number: i32, kind: DeviceType, property: i32) -> usize {
    if property & IS_TEXT == 0 {
        describe(number, kind, property);
    }
    0
}

export_openacc!(text_property; "OACC_2.6": acc_get_property_string);
extern "C" fn text_property(number: i32, kind: DeviceType, property: i32) -> *const c_char {
    let text = (property & IS_TEXT != 0).then(|| describe(number, kind, property));
    text.flatten().map_or(std::ptr::null(), CStr::as_ptr)
}

export_openacc!(fortran_text_property; "OACC_2.6": acc_get_property_string_h_);
unsafe extern "C" fn fortran_text_property(
    number: i32,
    kind: DeviceType,
    property: i32,
    buffer: *mut c_char,
    size: usize,
) {
    let property = text_property(number, kind, property);
    // SAFETY: the text is null or a constant, and gfortran passes the buffer's size.
    unsafe { text::to_fortran(text::from_c(property), buffer, size) };
}
