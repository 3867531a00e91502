//! Device numbers, distances and unique identifiers.

use std::ffi::{CStr, c_char};

use super::{c_text, default_device, fortran_text};
use crate::abi::array::array;
use crate::device;
use crate::thread::Thread;

export!(only "omp_get_num_devices", "OMP_4.0", count);
export!(only "omp_get_num_devices_", "OMP_4.0", count);
// The host's number follows those of the other devices.
export!(only "omp_get_initial_device", "OMP_4.5", count);
export!(only "omp_get_initial_device_", "OMP_4.5", count);
extern "C" fn count() -> i32 {
    device::count()
}

export!(only "omp_get_device_num", "OMP_5.0.2", current);
export!(only "omp_get_device_num_", "OMP_5.0.2", current);
extern "C" fn current() -> i32 {
    device::emulated_device(Thread::current()).unwrap_or_else(device::count)
}

export!("omp_is_initial_device", "OMP_4.0", is_initial);
export!("omp_is_initial_device_", "OMP_4.0", is_initial);
extern "C" fn is_initial() -> i32 {
    device::emulated_device(Thread::current()).is_none().into()
}

export!("omp_get_default_device", "OMP_4.0", get_default);
export!("omp_get_default_device_", "OMP_4.0", get_default);
extern "C" fn get_default() -> i32 {
    device::default_device(default_device())
}

export!("omp_set_default_device", "OMP_4.0", set_default);
extern "C" fn set_default(number: i32) {
    if number != device::DEFAULT {
        Thread::current().update_icvs(|icvs| icvs.default_device = number);
    }
}

export!("omp_set_default_device_", "OMP_4.0", fortran_set_default);
extern "C" fn fortran_set_default(number: &i32) {
    set_default(*number);
}

export!("omp_set_default_device_8_", "OMP_4.0", wide_set_default);
extern "C" fn wide_set_default(number: &i64) {
    set_default(saturate(*number));
}

fn saturate(number: i64) -> i32 {
    number.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

export!("omp_get_device_distances", "OMP_6.1", distances);
/// # Safety
/// Both arrays have `length` elements.
unsafe extern "C" fn distances(length: i32, numbers: *const i32, distances: *mut i32) {
    for index in 0..length.max(0) as usize {
        // SAFETY: the caller's contract.
        unsafe { *distances.add(index) = device::distance(*numbers.add(index), default_device()) };
    }
}

export!("omp_get_uid_from_device", "GOMP_6.0", uid);
extern "C" fn uid(number: i32) -> *const c_char {
    c_text(device::uid(number, default_device()))
}

export!("omp_get_uid_from_device_", "GOMP_6.0", fortran_uid);
extern "C" fn fortran_uid(result: &mut *const c_char, length: &mut usize, number: i32) {
    fortran_text(result, length, device::uid(number, default_device()));
}

export!("omp_get_uid_from_device_8_", "GOMP_6.0", wide_uid);
extern "C" fn wide_uid(result: &mut *const c_char, length: &mut usize, number: i64) {
    fortran_uid(result, length, saturate(number));
}

export!("omp_get_device_from_uid", "GOMP_6.0", from_uid);
/// # Safety
/// `uid` is null or a C string.
unsafe extern "C" fn from_uid(uid: *const c_char) -> i32 {
    if uid.is_null() {
        return device::from_uid(b"");
    }
    // SAFETY: the caller's contract.
    device::from_uid(unsafe { CStr::from_ptr(uid) }.to_bytes())
}

export!("omp_get_device_from_uid_", "GOMP_6.0", fortran_from_uid);
/// # Safety
/// `uid` has `length` characters.
unsafe extern "C" fn fortran_from_uid(uid: *const u8, length: usize) -> i32 {
    // SAFETY: the caller's contract.
    device::from_uid(unsafe { array(uid, length) }.trim_ascii_end())
}
