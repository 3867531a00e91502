//! How GCC describes the PTX of an image.

use std::ffi::{CStr, c_char};
use std::slice;

use crate::device::image::Code;

/// The release of this layout.
const VERSION: u32 = 1;

#[repr(C)]
struct List<T>(*const T, u32);

impl<T> List<T> {
    fn iter(&self) -> slice::Iter<'_, T> {
        if self.1 == 0 {
            return [].iter();
        }
        // SAFETY: a list exists only in an image that GCC laid out, where it is a whole array.
        unsafe { slice::from_raw_parts(self.0, self.1 as usize) }.iter()
    }
}

#[repr(C)]
struct Object(*const u8, usize);

#[repr(C)]
struct KernelName(*const c_char, [u16; 3]);

/// Its names are in the order of the image's lists.
#[repr(C)]
pub struct Ptx {
    objects: List<Object>,
    variables: List<*const c_char>,
    kernels: List<KernelName>,
}

impl Ptx {
    pub fn is_known(code: Code) -> bool {
        code.interface() <= Code::NEWEST_INTERFACE && code.version & 0xffff <= VERSION
    }

    /// # Safety
    /// The code is for NVIDIA, is known, and stays registered for `'a`.
    pub unsafe fn of<'a>(code: Code) -> &'a Self {
        // SAFETY: the caller's contract.
        unsafe { &*(code.data as *const Self) }
    }

    /// Each ends with a zero byte.
    pub fn objects(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: GCC lists each object with its size.
        let text = |object: &Object| unsafe { slice::from_raw_parts(object.0, object.1) };
        self.objects.iter().map(text)
    }

    /// Given only a list of them, such code builds that table while other teams already read it.
    pub fn wants_indirect_hash_table(&self) -> bool {
        const NAME: &[u8] = b"__gomp_indirect_addr_hmap";
        (self.objects()).any(|text| text.windows(NAME.len()).any(|it| it == NAME))
    }

    pub fn variable_names(&self) -> impl ExactSizeIterator<Item = &CStr> {
        // SAFETY: GCC lists C strings.
        (self.variables.iter()).map(|&name| unsafe { CStr::from_ptr(name) })
    }

    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &CStr> {
        // SAFETY: GCC lists C strings.
        (self.kernels.iter()).map(|name| unsafe { CStr::from_ptr(name.0) })
    }
}
