//! The functions of `libcuda.so.1` that the driver uses, found at run time.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::{mem, ptr};

use crate::device::driver::Result;

/// A context, stream, event, module, function or linker. The library's calls are thread-safe.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(usize);

pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const OUT_OF_MEMORY: Status = 2;
pub const NOT_FOUND: Status = 500;

pub const DEVICE_CLOCK_KHZ: c_int = 13;
pub const DEVICE_MULTIPROCESSORS: c_int = 16;
pub const DEVICE_CAPABILITY_MAJOR: c_int = 75;
pub const DEVICE_CAPABILITY_MINOR: c_int = 76;
pub const DEVICE_REGISTERS_PER_MULTIPROCESSOR: c_int = 82;
pub const DEVICE_PAGEABLE_MEMORY_ACCESS: c_int = 88;
pub const FUNCTION_MAX_THREADS: c_int = 0;
pub const FUNCTION_REGISTERS: c_int = 4;
pub const JIT_ERROR_LOG: c_int = 5;
pub const JIT_ERROR_LOG_SIZE: c_int = 6;
pub const JIT_INPUT_PTX: c_int = 1;
/// Such a stream keeps its order with the default stream, where other CUDA code may work.
pub const STREAM_DEFAULT: c_uint = 0;
pub const EVENT_BLOCKING: c_uint = 1;
pub const EVENT_UNTIMED: c_uint = 2;

macro_rules! functions {
    ($set:ident: $($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct $set { $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)* }

        impl $set {
            fn find() -> Result<Self> {
                let library = library()?;
                Ok(Self { $($name: {
                    let name = concat!(stringify!($name), "\0");
                    // SAFETY: the library is open, and the name ends with a zero byte.
                    let address = unsafe { libc::dlsym(library, name.as_ptr().cast()) };
                    if address.is_null() {
                        return Err(format!("libcuda.so.1 lacks {}", stringify!($name)));
                    }
                    type Function = unsafe extern "C" fn($($parameter),*) -> Status;
                    // SAFETY: the signature is that of `cuda.h`.
                    unsafe { mem::transmute::<*mut c_void, Function>(address) }
                },)* })
            }
        }
    };
}

// Every release has these.
functions! { Core:
    cuInit(c_uint);
    cuGetErrorString(Status, *mut *const c_char);
}

// Device addresses are 64-bit integers, and host addresses are passed the same way.
functions! { Api:
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut u8, c_int, c_int);
    cuDeviceGetUuid_v2(*mut [u8; 16], c_int);
    cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    cuDeviceTotalMem_v2(*mut usize, c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuCtxGetCurrent(*mut Handle);
    cuCtxGetDevice(*mut c_int);
    cuCtxSetCurrent(Handle);
    cuMemAlloc_v2(*mut usize, usize);
    cuMemFree_v2(usize);
    cuMemcpyHtoDAsync_v2(usize, usize, usize, Handle);
    cuMemcpyDtoHAsync_v2(usize, usize, usize, Handle);
    cuMemcpyDtoDAsync_v2(usize, usize, usize, Handle);
    cuMemsetD8Async(usize, u8, usize, Handle);
    cuStreamCreate(*mut Handle, c_uint);
    cuStreamSynchronize(Handle);
    cuEventCreate(*mut Handle, c_uint);
    cuEventRecord(Handle, Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuLinkCreate_v2(c_uint, *mut c_int, *mut usize, *mut Handle);
    cuLinkAddData_v2(Handle, c_int, *const u8, usize, *const c_char, c_uint, *mut c_int, *mut usize);
    cuLinkComplete(Handle, *mut usize, *mut usize);
    cuLinkDestroy(Handle);
    cuModuleLoadData(*mut Handle, *const u8);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuModuleGetGlobal_v2(*mut usize, *mut usize, Handle, *const c_char);
    cuFuncGetAttribute(*mut c_int, c_int, Handle);
    cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
        *mut *mut usize, *mut *mut c_void
    );
}

/// Calls a function, and turns its status into a result. It needs an `unsafe` block.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::api::check(($api.$name)($($argument),*), stringify!($name))
    };
}

/// As [`call!`], for a function whose first parameter receives its answer.
macro_rules! ask {
    ($api:expr, $name:ident($($argument:expr),*)) => {{
        let mut answer = Default::default();
        call!($api, $name(&raw mut answer $(, $argument)*)).map(|()| answer)
    }};
}

pub(super) use {ask, call};

impl Api {
    pub fn load() -> Result<&'static Self> {
        start()?;
        Self::find().map(|api| &*Box::leak(Box::new(api)))
    }
}

/// Succeeds if NVIDIA's driver works and has a GPU. This makes no context.
pub fn start() -> Result {
    // SAFETY: the call takes no flags.
    unsafe { call!(Core::find()?, cuInit(0)) }
}

fn library() -> Result<*mut c_void> {
    // SAFETY: the name is a C string, and the library is never closed.
    unsafe {
        let library = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY);
        if library.is_null() {
            let reason = host_process::dynamic::loader_error();
            return Err(format!("NVIDIA's driver cannot be loaded: {reason}"));
        }
        Ok(library)
    }
}

pub fn check(status: Status, function: &str) -> Result {
    if status == SUCCESS {
        return Ok(());
    }
    let mut description = ptr::null();
    // SAFETY: the call gives a static C string, or null.
    let description = unsafe {
        (Core::find()?.cuGetErrorString)(status, &raw mut description);
        text(description)
    };
    Err(format!("{description} (error {status} from {function})"))
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> String {
    if text.is_null() {
        return "unknown error".to_owned();
    }
    // SAFETY: the caller's contract.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}
