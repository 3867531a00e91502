//! The data routines. On the host, a variable is its own copy on the device, and always present.

use std::ffi::c_void;

use host_process::diagnostic;

use crate::abi::array::array;
use crate::openacc::host;

/// gfortran's descriptor of an array, which its bounds follow.
#[repr(C)]
struct Array {
    address: usize,
    _offset: usize,
    element_size: usize,
    _version: i32,
    rank: u8,
    _span: usize,
    strides_and_bounds: [[usize; 3]; 0],
}

/// An array's address and its size in bytes.
///
/// # Safety
/// The descriptor is whole.
unsafe fn range_of(descriptor: *const Array) -> (usize, usize) {
    // SAFETY: the caller's contract.
    let (whole, dimensions) = unsafe {
        let first = (&raw const (*descriptor).strides_and_bounds).cast::<[usize; 3]>();
        (&*descriptor, array(first, (*descriptor).rank.into()))
    };
    let extent = |&[_, lower, upper]: &[usize; 3]| upper.wrapping_sub(lower).wrapping_add(1);
    let extents = dimensions.iter().map(extent);
    let size = extents.fold(whole.element_size, usize::wrapping_mul);
    (whole.address, size)
}

/// Defines Fortran's three forms of a routine that takes an address and a size.
macro_rules! define_fortran_forms {
    ($function:ident -> $result:ty: $narrow:ident $wide:ident $array:ident) => {
        extern "C" fn $narrow(address: usize, size: &i32) -> $result {
            $function(address, *size as usize)
        }

        extern "C" fn $wide(address: usize, size: &usize) -> $result {
            $function(address, *size)
        }

        unsafe extern "C" fn $array(descriptor: *const Array) -> $result {
            // SAFETY: gfortran made it.
            let (address, size) = unsafe { range_of(descriptor) };
            $function(address, size)
        }
    };
}

export_openacc!(enter;
    "OACC_2.0": acc_copyin acc_create acc_present_or_copyin acc_present_or_create;
    "OACC_2.0.1": acc_pcopyin acc_pcreate;
    "OACC_2.5": acc_copyin_async acc_create_async);
extern "C" fn enter(address: usize, size: usize) -> usize {
    if address == 0 || size == 0 {
        diagnostic::fatal(format_args!(
            "[{address:#x},+{size}] is a bad range for acc_copyin or acc_create"
        ));
    }
    same_address(address)
}

define_fortran_forms!(enter -> usize: enter_32 enter_64 enter_array);
export_openacc!(enter_32;
    "OACC_2.0": acc_copyin_32_h_ acc_create_32_h_ acc_present_or_copyin_32_h_
        acc_present_or_create_32_h_;
    "OACC_2.5": acc_copyin_async_32_h_ acc_create_async_32_h_);
export_openacc!(enter_64;
    "OACC_2.0": acc_copyin_64_h_ acc_create_64_h_ acc_present_or_copyin_64_h_
        acc_present_or_create_64_h_;
    "OACC_2.5": acc_copyin_async_64_h_ acc_create_async_64_h_);
export_openacc!(enter_array;
    "OACC_2.0": acc_copyin_array_h_ acc_create_array_h_ acc_present_or_copyin_array_h_
        acc_present_or_create_array_h_;
    "OACC_2.5": acc_copyin_async_array_h_ acc_create_async_array_h_);

export_openacc!(is_present; "OACC_2.0": acc_is_present);
extern "C" fn is_present(address: usize, size: usize) -> i32 {
    (address != 0 && size != 0 && same_address(address) != 0).into()
}

define_fortran_forms!(is_present -> i32: is_present_32 is_present_64 is_present_array);
export_openacc!(is_present_32; "OACC_2.0": acc_is_present_32_h_);
export_openacc!(is_present_64; "OACC_2.0": acc_is_present_64_h_);
export_openacc!(is_present_array; "OACC_2.0": acc_is_present_array_h_);

// Only the first two have a result.
export_openacc!(same_address;
    "OACC_2.0": acc_deviceptr acc_hostptr acc_unmap_data
        acc_copyout acc_copyout_32_h_ acc_copyout_64_h_
        acc_delete acc_delete_32_h_ acc_delete_64_h_
        acc_update_device acc_update_device_32_h_ acc_update_device_64_h_
        acc_update_self acc_update_self_32_h_ acc_update_self_64_h_;
    "OACC_2.5": acc_copyout_finalize_async acc_delete_finalize_async
        acc_copyout_async acc_copyout_async_32_h_ acc_copyout_async_64_h_
        acc_copyout_finalize acc_copyout_finalize_32_h_ acc_copyout_finalize_64_h_
        acc_delete_async acc_delete_async_32_h_ acc_delete_async_64_h_
        acc_delete_finalize acc_delete_finalize_32_h_ acc_delete_finalize_64_h_
        acc_update_device_async acc_update_device_async_32_h_ acc_update_device_async_64_h_
        acc_update_self_async acc_update_self_async_32_h_ acc_update_self_async_64_h_;
    "OACC_2.6": acc_attach acc_attach_async acc_detach acc_detach_async acc_detach_finalize
        acc_detach_finalize_async;
    "OACC_2.6.1": acc_copyout_finalize_async_32_h_ acc_copyout_finalize_async_64_h_
        acc_delete_finalize_async_32_h_ acc_delete_finalize_async_64_h_);
extern "C" fn same_address(address: usize) -> usize {
    host::use_data([address]);
    address
}

export_openacc!(use_array;
    "OACC_2.0": acc_copyout_array_h_ acc_delete_array_h_ acc_update_device_array_h_
        acc_update_self_array_h_;
    "OACC_2.5": acc_copyout_async_array_h_ acc_copyout_finalize_array_h_ acc_delete_async_array_h_
        acc_delete_finalize_array_h_ acc_update_device_async_array_h_
        acc_update_self_async_array_h_;
    "OACC_2.6.1": acc_copyout_finalize_async_array_h_ acc_delete_finalize_async_array_h_);
extern "C" fn use_array(array: &Array) {
    same_address(array.address);
}

export_openacc!(map_data; "OACC_2.0": acc_map_data);
extern "C" fn map_data(address: usize, device_address: usize) {
    if same_address(address) != device_address {
        diagnostic::fatal("acc_map_data cannot map data on shared-memory system, such as the host");
    }
}

export_openacc!(allocate; "OACC_2.0": acc_malloc);
extern "C" fn allocate(size: usize) -> *mut c_void {
    if size == 0 {
        return std::ptr::null_mut();
    }
    host::initialize_implicitly();
    // SAFETY: `malloc` has no preconditions.
    unsafe { libc::malloc(size) }
}

export_openacc!(free; "OACC_2.0": acc_free);
unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: it is null or from `acc_malloc`.
    unsafe { libc::free(block) }
}

export_openacc!(copy;
    "OACC_2.0": acc_memcpy_to_device acc_memcpy_from_device;
    "OACC_2.5": acc_memcpy_to_device_async acc_memcpy_from_device_async;
    "OACC_2.6.1": acc_memcpy_device acc_memcpy_device_async);
unsafe extern "C" fn copy(to: *mut u8, from: *const u8, size: usize) {
    if size > 0 && to.cast_const() != from {
        // SAFETY: both have `size` bytes.
        unsafe { to.copy_from(from, size) }
    }
}
