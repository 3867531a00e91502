//! Decides, at OpenACC's first call, whether the program's own libgomp gets all of them.
//!
//! It does if it has a GPU, and no module has OpenMP's device constructs. libgomp keeps one table of
//! mapped data for both interfaces, and with two runtimes each would miss the other's data.

use std::ffi::CStr;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use host_process::errno::SavedErrno;
use host_process::fork::{Inherited, Mutex};
use host_process::modules::runtime_named;
use host_process::uncancellable::Uncancellable;
use host_process::{diagnostic, dynamic};

use super::libgomp::{self, Libgomp};
use super::{environment, profiling};
use crate::device;

/// What GCC's plugins load. Without one, libgomp has only the host too.
const GPU_DRIVERS: [&CStr; 2] = [c"libcuda.so.1", c"libhsa-runtime64.so.1"];
/// How the names begin of OpenMP's calls that open a device.
const DEVICE_CALLS: [&str; 6] = [
    "GOMP_target",
    "GOMP_interop",
    "omp_target_",
    "omp_get_mapped_ptr",
    "omp_get_uid_from_device",
    "omp_get_device_from_uid",
];
const MIXED: &str = "the program has OpenMP's target constructs too";

enum Server {
    Host,
    /// The host, for this reason, although there may be a GPU.
    Fallback(String),
    Libgomp(&'static Libgomp),
}

static SERVER: Inherited<Server> = Inherited::new();

/// The function that serves `name`, unless that is this library's own.
pub fn delegate_of(name: &str) -> Option<usize> {
    let Server::Libgomp(libgomp) = SERVER.get().unwrap_or_else(start) else {
        return None;
    };
    let lacking = || diagnostic::fatal(format_args!("{} lacks {name}", libgomp.path.display()));
    libgomp.function(name.as_bytes()).or_else(lacking)
}

/// No thread waits for another here, since that one may be waiting for the loader. Each step gives
/// the same result when it is repeated, as it also is when libgomp's constructor starts a tool.
#[cold]
fn start() -> &'static Server {
    static HAS_STARTED_TOOLS: AtomicBool = AtomicBool::new(false);
    let _guards = (SavedErrno::new(), Uncancellable::new());
    let server = SERVER.get_or_init(|| {
        if !GPU_DRIVERS.into_iter().any(libgomp::can_load) {
            return Server::Host;
        }
        let libgomp = match has_target_constructs() {
            true => Err(MIXED.to_owned()),
            false => Libgomp::load(),
        };
        HAS_STARTED_TOOLS.fetch_or(libgomp.is_ok(), Relaxed);
        (libgomp.and_then(delegate_to)).map_or_else(Server::Fallback, Server::Libgomp)
    });
    dynamic::loader_error();
    if !HAS_STARTED_TOOLS.swap(true, Relaxed) {
        (environment::get().tools.iter()).for_each(|path| profiling::load_tool(path));
    }
    check_fallback([]);
    server
}

fn has_target_constructs() -> bool {
    let is_for_devices = |name: &[u8]| {
        DEVICE_CALLS
            .iter()
            .any(|it| name.starts_with(it.as_bytes()))
    };
    let mut has_any = false;
    dynamic::each_loaded(|module| {
        has_any |= runtime_named(module.soname()).is_none()
            && module.imports().any(|it| is_for_devices(it.name));
    });
    has_any
}

fn delegate_to(libgomp: Libgomp) -> Result<&'static Libgomp, String> {
    let path = libgomp.path.display();
    // It asks for them by name, and has not inherited the run-time path of the code that needs it.
    device::load_plugins();
    if !libgomp.has_gpu() {
        return Err(format!("{path} finds no GPU"));
    }
    let newest = libgomp.image_version();
    let is_too_new = |it: &Image| it.version >> 16 > newest;
    if IMAGES.lock().waiting.iter().any(is_too_new) {
        return Err(format!("{path} is older than the program's device code"));
    }
    if !device::cede_gpus() {
        return Err(MIXED.to_owned());
    }
    (libgomp.take_plugins()).map_err(|error| format!("cannot give {path} its plugins: {error}"))?;
    let libgomp = &*Box::leak(Box::new(libgomp));
    let mut images = IMAGES.lock();
    // No device is initialized yet, so libgomp only takes note.
    (images.waiting.drain(..)).for_each(|image| image.pass_to(libgomp, Image::REGISTER));
    images.libgomp = Some(libgomp);
    Ok(libgomp)
}

/// Where libgomp might have used a GPU, warns once that it is not used, and ends the program rather
/// than let the host stand in for a variable's copy on a device.
#[inline]
pub fn check_fallback(addresses: impl IntoIterator<Item = usize>) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let Some(Server::Fallback(reason)) = SERVER.get() else {
        return;
    };
    if environment::get().device_type.as_deref() == Some("host") {
        return;
    }
    if HAS_NEW_IMAGE.load(Relaxed)
        && HAS_NEW_IMAGE.swap(false, Relaxed)
        && let Some(gpu) = device::gpu_for_registered_code()
        && !HAS_WARNED.swap(true, Relaxed)
    {
        diagnostic::warn(format_args!(
            "OpenACC runs on the host and not on the {gpu} GPU: {reason}"
        ));
    }
    if let Some(address) = addresses.into_iter().find(|&it| device::is_mapped(it)) {
        diagnostic::fatal(format_args!(
            "OpenACC runs on the host, and needs data at {address:#x} that OpenMP has on a device: \
             run this program on libgomp"
        ));
    }
}

/// The arguments with which a module hands over its device code.
#[derive(Clone, Copy)]
pub struct Image {
    version: u32,
    table: usize,
    target: i32,
    code: usize,
}

struct Images {
    /// Empty once there is a `libgomp`.
    waiting: Vec<Image>,
    libgomp: Option<&'static Libgomp>,
}

static IMAGES: Mutex<Images> = Mutex::new(Images {
    waiting: Vec::new(),
    libgomp: None,
});
static HAS_NEW_IMAGE: AtomicBool = AtomicBool::new(false);

impl Image {
    const REGISTER: &[u8] = b"GOMP_offload_register_ver";
    const UNREGISTER: &[u8] = b"GOMP_offload_unregister_ver";

    pub fn new(version: u32, table: usize, target: i32, code: usize) -> Self {
        Self {
            version,
            table,
            target,
            code,
        }
    }

    /// # Safety
    /// The values are GCC's, and stay valid until [`Self::unregister`].
    pub unsafe fn register(self) {
        HAS_NEW_IMAGE.store(true, Relaxed);
        self.relay(Self::REGISTER, |waiting| waiting.push(self));
    }

    pub fn unregister(self) {
        self.relay(Self::UNREGISTER, |waiting| {
            waiting.retain(|it| it.code != self.code);
        });
    }

    fn relay(self, function: &[u8], postpone: impl FnOnce(&mut Vec<Self>)) {
        let mut images = IMAGES.lock();
        let Some(libgomp) = images.libgomp else {
            return postpone(&mut images.waiting);
        };
        // libgomp may end the program, whose destructors come back here.
        drop(images);
        self.pass_to(libgomp, function);
    }

    fn pass_to(self, libgomp: &Libgomp, function: &[u8]) {
        type Function = extern "C" fn(u32, usize, i32, usize);
        if let Some(function) = libgomp.function(function) {
            // SAFETY: both functions have this signature, and the image was registered as valid.
            let function = unsafe { mem::transmute::<usize, Function>(function) };
            function(self.version, self.table, self.target, self.code);
        }
    }
}
