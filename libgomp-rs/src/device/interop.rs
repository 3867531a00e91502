//! Interoperability objects. Only GCC's plugins offer a foreign runtime, so elsewhere each is
//! `omp_interop_none`.
//!
//! Each function's safety contract: an `object` is that, or one that `init` made.

use std::ffi::{CStr, c_char};
use std::ptr;

use super::discovery;
use super::instance::Device;
pub use super::plugin::Property;
use super::plugin::{Action, Gpu};

/// `omp_interop_none`
const NONE: usize = 0;

/// As the plugins lay it out, and fill in all but the last.
#[derive(Default)]
#[repr(C)]
struct Object {
    stream: usize,
    device_data: usize,
    foreign_runtime: i32,
    device: i32,
}

pub struct Init {
    pub variable: *mut usize,
    pub wants_stream: bool,
    pub preferences: *const c_char,
}

pub struct Clauses<'a> {
    pub init: Vec<Init>,
    pub used: &'a [usize],
    pub destroyed: &'a [*mut usize],
}

/// `None` for `omp_interop_none`, and for a device that can no longer be used.
unsafe fn gpu_of(object: usize) -> Option<&'static Gpu> {
    // SAFETY: the module's contract.
    let number = unsafe { (object as *const Object).as_ref() }?.device;
    let device = discovery::known().get(number as usize)?;
    device.plugin().filter(|_| device.check_process().is_ok())
}

impl Init {
    unsafe fn make(&self, device: &Device) -> Option<usize> {
        let mut object = Box::new(Object {
            device: device.number,
            ..Object::default()
        });
        let action = Action::Init {
            wants_stream: self.wants_stream,
            preferences: self.preferences,
        };
        // SAFETY: the object is this device's.
        let is_made = unsafe { device.plugin()?.interop(&raw mut *object as usize, action) };
        is_made.then(|| Box::into_raw(object) as usize)
    }
}

impl Clauses<'_> {
    /// # Safety
    /// The clauses are GCC's.
    pub(super) unsafe fn apply(&self, device: Option<&Device>) {
        // SAFETY: the caller's contract, and the module's.
        unsafe {
            for variable in self.destroyed {
                let object = variable.replace(NONE);
                if let Some(gpu) = gpu_of(object) {
                    gpu.interop(object, Action::Destroy);
                    drop(Box::from_raw(object as *mut Object));
                }
            }
            for init in &self.init {
                let object = device.and_then(|device| init.make(device));
                init.variable.write(object.unwrap_or(NONE));
            }
            for &object in self.used {
                gpu_of(object).map(|gpu| gpu.interop(object, Action::Use));
            }
        }
    }
}

// Values of `omp_interop_rc_t`.
const NO_VALUE: i32 = 1;
const EMPTY: i32 = -1;
const OUT_OF_RANGE: i32 = -2;

/// Entry `first - number` of `names`: both enumerations count downwards.
fn counting_down(names: &[&'static CStr], first: i32, number: i32) -> Option<&'static CStr> {
    let index = usize::try_from(first.checked_sub(number)?).ok()?;
    names.get(index).copied()
}

pub fn property_name(property: i32) -> Option<&'static CStr> {
    const NAMES: &[&CStr] = &[
        c"fr_id",
        c"fr_name",
        c"vendor",
        c"vendor_name",
        c"device_num",
        c"platform",
        c"device",
        c"device_context",
        c"targetsync",
    ];
    counting_down(NAMES, -1, property)
}

/// The return code of asking `omp_interop_none` for the value of `property`.
fn query(property: i32) -> i32 {
    property_name(property).map_or(OUT_OF_RANGE, |_| EMPTY)
}

/// A property with no value is 0 as an integer, a pointer or a string.
pub unsafe fn value(object: usize, kind: Property, property: i32, code: Option<&mut i32>) -> usize {
    // SAFETY: the module's contract.
    unsafe {
        if let Some(gpu) = property_name(property).and_then(|_| gpu_of(object)) {
            return gpu.interop_value(object, (kind, property), code);
        }
    }
    if let Some(code) = code {
        *code = query(property);
    }
    0
}

pub unsafe fn type_name(object: usize, property: i32) -> *const c_char {
    const FIXED: &[&CStr] = &[
        c"omp_interop_t",
        c"const char *",
        c"int",
        c"const char *",
        c"int",
    ];
    // SAFETY: the module's contract.
    unsafe {
        let Some(gpu) = property_name(property).and_then(|_| gpu_of(object)) else {
            return ptr::null();
        };
        let fixed = counting_down(FIXED, -1, property);
        fixed.map_or_else(|| gpu.interop_type(object, property), CStr::as_ptr)
    }
}

/// The texts are libgomp's, since programs print and compare them.
pub fn describe(code: i32) -> Option<&'static CStr> {
    const DESCRIPTIONS: &[&CStr] = &[
        c"no meaningful value available",
        c"successful",
        c"provided interoperability object is equal to omp_interop_none",
        c"property ID is out of range",
        c"property type is integer; use omp_get_interop_int",
        c"property type is pointer; use omp_get_interop_ptr",
        c"property type is string; use omp_get_interop_str",
    ];
    counting_down(DESCRIPTIONS, NO_VALUE, code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_end_where_the_enumerations_do() {
        assert_eq!(property_name(-9), Some(c"targetsync"));
        assert_eq!([i32::MIN, -10, -1, 0].map(query), [-2, -2, -1, -2]);
        assert_eq!([0, 2, -6].map(describe), [Some(c"successful"), None, None]);
    }
}
