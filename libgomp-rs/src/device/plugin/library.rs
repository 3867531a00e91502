//! Finds one of GCC's plugins, and its functions.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::mem;

use host_process::modules::runtime_named;
use host_process::{dynamic, search_path};

use crate::device::driver::Result;
use crate::device::image::{self, Code, Target};

/// The start and the end of something on the device.
pub type Span = [usize; 2];
type InteropQuery = unsafe extern "C" fn(usize, c_int, Option<&mut c_int>) -> usize;

macro_rules! functions {
    (required { $($name:ident: $type:ty,)* } optional { $($newer:ident: $newer_type:ty,)* }) => {
        /// Each is `GOMP_OFFLOAD_` and its name. A device is named by its place in the plugin's list.
        pub struct Plugin {
            $(pub $name: $type,)*
            $(pub $newer: Option<$newer_type>,)*
        }

        impl Plugin {
            /// # Safety
            /// `library` is an open handle of a plugin.
            unsafe fn bind(library: *mut c_void) -> std::result::Result<Self, &'static str> {
                // SAFETY: the caller's contract. The signatures are those of `libgomp-plugin.h`.
                unsafe {
                    Ok(Self {
                        $($name: find(library, stringify!($name)).ok_or(stringify!($name))?,)*
                        $($newer: find(library, stringify!($newer)),)*
                    })
                }
            }
        }
    };
}

// An older plugin has fewer parameters in `get_num_devices` and `load_image`, and ignores the rest.
functions! {
    required {
        version: unsafe extern "C" fn() -> c_uint,
        get_num_devices: unsafe extern "C" fn(c_uint) -> c_int,
        init_device: unsafe extern "C" fn(c_int) -> bool,
        fini_device: unsafe extern "C" fn(c_int) -> bool,
        load_image: unsafe extern "C" fn(
            c_int, c_uint, usize, &mut *mut Span, Option<&mut *mut usize>, *const usize
        ) -> c_int,
        unload_image: unsafe extern "C" fn(c_int, c_uint, usize) -> bool,
        alloc: unsafe extern "C" fn(c_int, usize) -> usize,
        free: unsafe extern "C" fn(c_int, usize) -> bool,
        host2dev: unsafe extern "C" fn(c_int, usize, usize, usize) -> bool,
        dev2host: unsafe extern "C" fn(c_int, usize, usize, usize) -> bool,
        dev2dev: unsafe extern "C" fn(c_int, usize, usize, usize) -> bool,
        run: unsafe extern "C" fn(c_int, usize, usize, *const isize),
        openacc_async_host2dev: unsafe extern "C" fn(c_int, usize, usize, usize, usize) -> bool,
        openacc_async_dev2host: unsafe extern "C" fn(c_int, usize, usize, usize, usize) -> bool,
        openacc_async_synchronize: unsafe extern "C" fn(usize) -> bool,
    }
    optional {
        async_run: unsafe extern "C" fn(),
        can_run: unsafe extern "C" fn(usize) -> bool,
        openacc_get_property: unsafe extern "C" fn(c_int, c_int) -> *const c_char,
        get_uid: unsafe extern "C" fn(c_int) -> *const c_char,
        memset: unsafe extern "C" fn(c_int, usize, c_int, usize) -> bool,
        is_accessible_ptr: unsafe extern "C" fn(c_int, usize, usize) -> c_int,
        managed_alloc: unsafe extern "C" fn(c_int, usize) -> usize,
        managed_free: unsafe extern "C" fn(c_int, usize) -> bool,
        interop: unsafe extern "C" fn(usize, c_int, c_int, bool, *const c_char),
        get_interop_int: InteropQuery,
        get_interop_ptr: InteropQuery,
        get_interop_str: InteropQuery,
        get_interop_type_desc: unsafe extern "C" fn(usize, c_int) -> *const c_char,
    }
}

/// # Safety
/// `library` is an open handle, and `F` is the function's type.
unsafe fn find<F>(library: *mut c_void, name: &str) -> Option<F> {
    let name = format!("GOMP_OFFLOAD_{name}\0");
    // SAFETY: the caller's contract. The program must not take this search's errors for its own.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr().cast());
        libc::dlerror();
        (!address.is_null()).then(|| mem::transmute_copy(&address))
    }
}

/// Fails if AMD's library is there and cannot start, as on a cluster's node that has no GPU.
pub fn start_hsa() -> Result {
    // SAFETY: the names are C strings. The call has no arguments, and may be repeated.
    let status = unsafe {
        let library = libc::dlopen(c"libhsa-runtime64.so.1".as_ptr(), libc::RTLD_LAZY);
        let start = (!library.is_null()).then(|| libc::dlsym(library, c"hsa_init".as_ptr()));
        libc::dlerror();
        let start = start.filter(|it| !it.is_null());
        start.map(|it| mem::transmute::<*mut c_void, unsafe extern "C" fn() -> c_uint>(it)())
    };
    match status {
        None | Some(0) => Ok(()),
        Some(status) => Err(format!(
            "AMD's library cannot start (error {status:#x} from hsa_init)"
        )),
    }
}

impl Plugin {
    /// A plugin lies beside its libgomp, and the first module that needs libgomp would have chosen that.
    pub fn load(target: Target) -> Result<&'static Self> {
        let name = match target {
            Target::Nvptx => "libgomp-plugin-nvptx.so.1",
            Target::Gcn => "libgomp-plugin-gcn.so.1",
        };
        let mut clients = Vec::new();
        dynamic::each_loaded(|module| {
            let is_client = module
                .needed()
                .any(|it| runtime_named(it) == Some("libgomp"));
            clients.extend(is_client.then(|| module.address()));
        });
        let folders = clients.into_iter().flat_map(search_path::of);
        let mut beside = folders.map(|folder| folder.join(name));
        let path = beside.find(|path| path.exists());
        let path = path.unwrap_or_else(|| name.into()).into_os_string();
        let path = CString::new(path.into_encoded_bytes()).unwrap_or_default();
        // SAFETY: the path is a C string, and the library is never closed.
        let plugin = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
            if library.is_null() {
                let reason = dynamic::loader_error();
                return Err(format!("GCC's plugin cannot be loaded: {reason}"));
            }
            Self::bind(library).map_err(|it| format!("{name} lacks GOMP_OFFLOAD_{it}"))?
        };
        if plugin.interface() > Code::NEWEST_INTERFACE {
            return Err(format!("{name} is from a later GCC than 16"));
        }
        Ok(Box::leak(Box::new(plugin)))
    }

    /// The newest [`Code::interface`] that it takes.
    pub fn interface(&self) -> u32 {
        // SAFETY: the call has no arguments.
        unsafe { (self.version)() }
    }

    /// `None` if there are devices, but they do not meet `requirements`.
    pub fn count(&self, requirements: image::Requirements) -> Option<c_int> {
        // SAFETY: the call takes any bits.
        Some(unsafe { (self.get_num_devices)(requirements.0) }).filter(|&count| count >= 0)
    }
}
