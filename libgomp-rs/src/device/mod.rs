//! Devices, and what their numbers name.
//!
//! [`construct`] and [`memory`] are the ways in. Each becomes an `operation` on a device, which
//! changes the device's `mapping` table and hands the resulting copies to its `driver`.
//! `fork` says what a child process keeps of all this.

mod claims;
pub mod construct;
mod cuda;
mod deferred;
mod dialect;
mod discovery;
mod driver;
mod emulated;
mod fallback;
mod fork;
mod helper_threads;
mod host;
mod hybrid;
mod icvs;
pub mod image;
mod instance;
pub mod interop;
pub mod item;
mod mapping;
pub mod memory;
mod modules;
mod operation;
mod plugin;
mod pool;
mod record;
pub mod region;
pub mod reverse;
mod volume;

use std::ffi::CStr;

use host_process::diagnostic;
use instr::calibration::Calibration;

use crate::settings::{self, Devices, Icvs, TargetOffload};
pub use discovery::gpu_for_registered_code;
pub use helper_threads::HelperThreads;
pub use host::emulated_device;
use instance::Device;

/// `omp_initial_device`, another name for the host, whose number follows the other devices'.
const INITIAL: i32 = -1;
/// `omp_default_device`, which stands for the task's default device.
pub const DEFAULT: i32 = -5;

const HOST_UID: &CStr = c"OMP_INITIAL_DEVICE";

fn all() -> &'static [Device] {
    discovery::so_far().unwrap_or_default()
}

/// How many devices there are besides the host, which is the host's number. It never changes.
pub fn count() -> i32 {
    discovery::for_good().unwrap_or_default().len() as i32
}

/// As [`count`], but a library that comes later may still add one. It starts no GPU's driver for a
/// program that has no code for one.
pub fn count_so_far() -> i32 {
    match settings::get().devices == Devices::Auto && !discovery::expects_images() {
        true => discovery::known().len() as i32,
        false => all().len() as i32,
    }
}

/// This runs in the destructor of the image's module.
pub fn unregister_image(address: usize) {
    if let Some(id) = image::unregister(address) {
        (discovery::known().iter()).for_each(|device| device.unload_image(id));
    }
}

/// Leaves GCC's plugins to OpenACC, unless a target construct has opened a device through one.
pub fn cede_gpus() -> bool {
    plugin::User::OpenAcc.takes_gpus()
}

/// Loads the plugins that belong to the program's device code, if they are there.
pub fn load_plugins() {
    let images = image::registered();
    for target in image::Target::ALL {
        if images.iter().any(|it| it.code_for(target).is_some()) {
            _ = plugin::Plugin::load(target);
        }
    }
}

/// Whether any device has a copy of the byte at `host`. This opens no device.
pub fn is_mapped(host: usize) -> bool {
    let mut devices = (discovery::known().iter()).filter(|it| it.check_process().is_ok());
    devices.any(|device| device.table.lock().table.at(host).is_some())
}

/// Ends the program from within a call to a plugin, whose locks keep exit handlers from any device.
pub fn stop_within_plugin(error: &str) -> ! {
    discovery::known().iter().for_each(|it| _ = it.withdraw());
    match plugin::running_region() {
        Some(body) => diagnostic::fatal(format_args!(
            "the target construct at {} failed on the GPU: {error}",
            modules::describe(body as usize)
        )),
        None => diagnostic::fatal(format_args!("GCC's plugin: {error}")),
    }
}

/// The default device, given the control variable. When offloading is mandatory that starts out
/// invalid, and stays so only if there is no device.
pub fn default_device(control: i32) -> i32 {
    let is_unset = control == Icvs::INVALID_DEVICE
        && settings::get().icvs.default_device == Icvs::INVALID_DEVICE;
    if is_unset && !all().is_empty() {
        0
    } else {
        control
    }
}

/// What a device number names.
#[derive(Clone, Copy)]
enum Place {
    Host,
    Device(&'static Device),
    Missing,
}

impl Place {
    fn find(number: i32, control: i32) -> (i32, Self) {
        let number = match number {
            DEFAULT => default_device(control),
            INITIAL => return (number, Self::Host),
            _ => number,
        };
        let devices = all();
        let place = match usize::try_from(number).ok().and_then(|it| devices.get(it)) {
            Some(device) => Self::Device(device),
            None if number == INITIAL || number == devices.len() as i32 => Self::Host,
            None => Self::Missing,
        };
        (number, place)
    }

    /// Ends the program where OpenMP makes a missing device an error.
    fn of(number: i32, control: i32) -> Self {
        let (number, place) = Self::find(number, control);
        if !matches!(place, Self::Missing) {
            return place;
        }
        if settings::get().target_offload == TargetOffload::Mandatory {
            let why = match discovery::so_far() {
                Err(why) if number < 0 => format!("only the host device is available: {why}"),
                Err(why) => format!("device not found: {why}"),
                Ok(devices) => format!("device not found: {number} is not below {}", devices.len()),
            };
            diagnostic::fatal(format_args!(
                "OMP_TARGET_OFFLOAD is set to MANDATORY, but {why}"
            ));
        }
        if number == Icvs::INVALID_DEVICE {
            diagnostic::fatal("omp_invalid_device encountered");
        }
        place
    }
}

/// Whether a routine's argument names the host, or else `None` if it names no device.
pub fn is_host(number: i32, control: i32) -> Option<bool> {
    match Place::of(number, control) {
        Place::Host => Some(true),
        Place::Device(device) => device.check_process().ok().map(|()| false),
        Place::Missing => None,
    }
}

pub fn uid(number: i32, control: i32) -> Option<&'static CStr> {
    match Place::find(number, control).1 {
        Place::Host => Some(HOST_UID),
        Place::Device(device) => device.uid(),
        Place::Missing => None,
    }
}

/// From the calling thread, in ACPI's units. A device's NUMA node is taken to be the thread's.
pub fn distance(number: i32, control: i32) -> i32 {
    match Place::find(number, control).1 {
        Place::Host => 0,
        Place::Device(_) => 10,
        Place::Missing => -1,
    }
}

pub fn from_uid(uid: &[u8]) -> i32 {
    if uid == HOST_UID.to_bytes() {
        return INITIAL;
    }
    let has_it = |device: &&Device| device.uid().is_some_and(|own| own.to_bytes() == uid);
    let device = all().iter().find(has_it);
    device.map_or(Icvs::INVALID_DEVICE, |device| device.number)
}

/// What `gomprof calibrate` found for this device.
fn calibration(device: &Device) -> Option<Calibration> {
    Calibration::load(&device.uid()?.to_string_lossy())
}
