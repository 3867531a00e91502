//! Offload images: a module's target regions and `declare target` variables, and their PTX.

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};

use host_process::fork::Mutex;

/// GCC's number for NVIDIA's devices.
const NVPTX: i32 = 5;
/// The layout of GCC 12 and earlier. GCC 13 changed it, and what the device code expects.
const NEWEST_VERSION: u32 = 1;

/// A `declare target` variable, as GCC lists it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Variable {
    pub host: usize,
    size_and_link: usize,
}

impl Variable {
    const LINK: usize = 1 << (usize::BITS - 1);

    pub fn size(self) -> usize {
        self.size_and_link & !Self::LINK
    }

    /// Under `link`, the device has only a pointer, which follows the variable as it is mapped.
    pub fn is_link(self) -> bool {
        self.size_and_link & Self::LINK != 0
    }
}

/// The lists are copies, since an image is unloaded only after its module has gone.
#[derive(Clone)]
pub struct Image {
    /// Tells apart two images that were at the same address at different times.
    pub id: u64,
    /// The host version of each region.
    pub functions: Vec<usize>,
    pub variables: Vec<Variable>,
    /// Valid while the image is registered.
    pub ptx: Option<&'static Ptx>,
}

/// Four addresses that bound the two lists of an image.
#[repr(C)]
pub struct HostTable {
    functions: [usize; 2],
    variables: [usize; 2],
}

/// # Safety
/// `bytes` hold an array of `T`.
pub unsafe fn read_list<T: Copy>(bytes: &Range<usize>) -> Vec<T> {
    // SAFETY: the caller's contract.
    let at = |index| unsafe { (bytes.start as *const T).add(index).read_unaligned() };
    (0..bytes.len() / size_of::<T>()).map(at).collect()
}

#[repr(C)]
struct List<T>(*const T, u32);

impl<T> List<T> {
    fn iter(&self) -> slice::Iter<'_, T> {
        // SAFETY: a list exists only in an image that GCC laid out, where it is a whole array.
        unsafe { slice::from_raw_parts(self.0, self.1 as usize) }.iter()
    }
}

#[repr(C)]
struct Object(*const u8, usize);

#[repr(C)]
struct KernelName(*const c_char, [u16; 3]);

/// The device code of an image. Its names are in the order of the [`HostTable`]'s lists.
#[repr(C)]
pub struct Ptx {
    objects: List<Object>,
    variables: List<*const c_char>,
    kernels: List<KernelName>,
}

// SAFETY: it is constant data.
unsafe impl Sync for Ptx {}

impl Ptx {
    /// Each ends with a zero byte.
    pub fn objects(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: GCC lists each object with its size.
        let text = |object: &Object| unsafe { slice::from_raw_parts(object.0, object.1) };
        self.objects.iter().map(text)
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

/// The images for NVIDIA's devices, each with the address that was registered. One without PTX
/// is too new to read.
static REGISTERED: Mutex<Vec<(usize, Image)>> = Mutex::new(Vec::new());
/// Changed under `REGISTERED`'s lock.
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// 0 until an image is registered.
pub fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

pub fn registered() -> Vec<Image> {
    let registered = REGISTERED.lock();
    registered.iter().map(|(_, image)| image.clone()).collect()
}

/// This runs in a constructor, so it only takes note.
///
/// # Safety
/// The arguments are GCC's, and stay valid until [`unregister`].
pub unsafe fn register(version: u32, table: &HostTable, target: i32, code: usize) {
    if target != NVPTX {
        return;
    }
    let is_known = version >> 16 <= NEWEST_VERSION && version & 0xffff <= NEWEST_VERSION;
    let mut registered = REGISTERED.lock();
    // SAFETY: the caller's contract.
    let image = unsafe {
        Image {
            id: GENERATION.fetch_add(1, Ordering::Release),
            functions: read_list(&(table.functions[0]..table.functions[1])),
            variables: read_list(&(table.variables[0]..table.variables[1])),
            ptx: is_known.then(|| &*(code as *const Ptx)),
        }
    };
    registered.push((code, image));
}

/// This runs in a destructor, perhaps after the driver's own, so devices catch up on their next use.
pub fn unregister(code: usize) {
    let mut registered = REGISTERED.lock();
    if let Some(index) = registered.iter().position(|(other, _)| *other == code) {
        registered.remove(index);
        GENERATION.fetch_add(1, Ordering::Release);
    }
}
