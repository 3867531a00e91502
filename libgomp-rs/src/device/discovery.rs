//! Finds out, once, which devices there are.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use host_process::diagnostic;
use host_process::fork::{Inherited, PerProcess};

use super::driver::{Driver, Result};
use super::emulated::Emulated;
use super::host::Role;
use super::image::{Image, Requirements, Target};
use super::instance::Device;
use super::plugin::{self, Plugin};
use super::{cuda, image};
use crate::settings::{self, Clients, Devices, TargetOffload};

const NO_IMAGE: &str = "the program was not built with -foffload";

/// The devices, or why there is none.
pub type Found = std::result::Result<&'static [Device], &'static str>;

static FOUND: Inherited<Found> = Inherited::new();

/// Without searching.
pub fn known() -> &'static [Device] {
    FOUND.get().and_then(|it| it.ok()).unwrap_or_default()
}

/// A program with no image needs no search yet, and may get one by loading a library.
pub fn so_far() -> Found {
    match FOUND.get() {
        Some(found) => *found,
        None if settings::get().devices == Devices::Auto && !has_use_for_gpus() => Err(NO_IMAGE),
        None => for_good(),
    }
}

/// Regions with no device code run on the host, so their data must stay there. A program with no
/// regions at all may still map data, for CUDA's or HIP's libraries.
fn has_use_for_gpus() -> bool {
    expects_images() || Clients::so_far().libgomp && !Clients::have_target_regions()
}

pub fn expects_images() -> bool {
    image::generation() != 0 || Clients::have_device_code()
}

/// For data that outlives the call: it must not be left on the host by a GPU that appears later.
pub fn settle() {
    let _ = for_good();
}

pub fn for_good() -> Found {
    /// A child whose parent was still searching starts again.
    static SEARCH: PerProcess<OnceLock<Result<Vec<Device>>>> = PerProcess::new();
    *FOUND.get_or_init(|| {
        let found = SEARCH.get().get_or_init(search);
        found.as_deref().map_err(String::as_str)
    })
}

fn search() -> Result<Vec<Device>> {
    let settings = settings::get();
    let drivers = match settings.devices {
        _ if settings.target_offload == TargetOffload::Disabled => Vec::new(),
        Devices::Emulated(count) => leak((0..count).map(Role::Emulated).map(Emulated::new)),
        Devices::Auto if !has_use_for_gpus() => return Err(NO_IMAGE.to_owned()),
        choice => {
            let gpus = find_gpus(choice, &image::registered())?;
            // SAFETY: the handler is this library's, which is never unloaded. It is later than any
            // that the vendors' libraries have set, so it runs before them.
            unsafe { libc::atexit(close_at_exit) };
            gpus
        }
    };
    let device = |(number, driver)| Device::new(number, driver);
    Ok((0..).zip(drivers).map(device).collect())
}

extern "C" fn close_at_exit() {
    known().iter().for_each(Device::close);
}

fn leak<D: Driver>(drivers: impl IntoIterator<Item = D>) -> Vec<&'static dyn Driver> {
    let leak = |driver| Box::leak(Box::new(driver)) as &dyn Driver;
    drivers.into_iter().map(leak).collect()
}

/// Set while a vendor's library starts, so only a child can find it set.
static IS_STARTING: AtomicBool = AtomicBool::new(false);

/// At least one, or the reason why there is none.
fn find_gpus(choice: Devices, images: &[Image]) -> Result<Vec<&'static dyn Driver>> {
    if IS_STARTING.swap(true, Ordering::SeqCst) {
        return Err("the process was forked while the GPU's driver was starting".to_owned());
    }
    let found = match choice {
        Devices::Cuda => cuda::discover(Requirements::of_all(images)).map(leak),
        _ => through_plugins(images),
    };
    IS_STARTING.store(false, Ordering::SeqCst);
    // Where no region could run, all data stays on the host too.
    let gpus = found?;
    let verdicts = || (images.iter()).flat_map(|it| gpus.iter().map(|gpu| gpu.accepts(it)));
    match verdicts().find_map(Result::err) {
        Some(why) if verdicts().all(|it| it.is_err()) => Err(why),
        _ => Ok(gpus),
    }
}

fn through_plugins(images: &[Image]) -> Result<Vec<&'static dyn Driver>> {
    let requirements = Requirements::of_all(images);
    let (mut gpus, mut why_none) = (Vec::new(), None);
    for target in Target::ALL {
        let has_code = has_code(images, target);
        match plugin_for(target, has_code).and_then(|it| Ok((it, count(it, requirements)?))) {
            Ok((plugin, count)) => {
                let first = gpus.len() as i32;
                let gpu = |it| plugin::Gpu::new((plugin, target), it, first + it, requirements);
                gpus.extend(leak((0..count).map(gpu)));
            }
            Err(why) if has_code || why_none.is_none() && images.is_empty() => why_none = Some(why),
            Err(_) => {}
        }
    }
    // If the code's own vendor has no GPU, the reason for that says most.
    let is_useful = |gpu: &&dyn Driver| images.iter().any(|it| gpu.accepts(it).is_ok());
    match why_none {
        Some(why) if gpus.is_empty() || !images.is_empty() && !gpus.iter().any(is_useful) => {
            Err(why)
        }
        _ => Ok(gpus),
    }
}

fn has_code(images: &[Image], target: Target) -> bool {
    images.iter().any(|image| image.code_for(target).is_some())
}

/// A plugin ends the program if its vendor's library cannot start, so that is tried here.
fn plugin_for(target: Target, has_code: bool) -> Result<&'static Plugin> {
    if target == Target::Gcn && !has_code && !has_amd_driver() {
        return Err("there is no driver for AMD's GPUs".to_owned());
    }
    // Loaded in this order, the vendor's library outlasts this one at exit.
    let plugin = Plugin::load(target);
    match target {
        Target::Nvptx => cuda::start()?,
        Target::Gcn => plugin::start_hsa()?,
    }
    plugin
}

fn has_amd_driver() -> bool {
    Path::new("/dev/kfd").exists()
}

/// At least one.
fn count(plugin: &Plugin, requirements: Requirements) -> Result<i32> {
    match plugin.count(requirements) {
        None => Err("the GPU does not meet the program's `requires` directive".to_owned()),
        Some(0) => Err("GCC's plugin finds no GPU".to_owned()),
        Some(count) => Ok(count),
    }
}

/// The vendor of a GPU that is present, and that the program has code for. This opens no device.
pub fn gpu_for_registered_code() -> Option<&'static str> {
    let settings = settings::get();
    if settings.target_offload == TargetOffload::Disabled
        || matches!(settings.devices, Devices::Emulated(_))
    {
        return None;
    }
    let images = image::registered();
    let is_present = |target| match target {
        // A child of the process that is starting the driver must leave it alone.
        _ if IS_STARTING.load(Ordering::SeqCst) => true,
        Target::Nvptx => cuda::start().is_ok(),
        Target::Gcn if plugin::start_hsa().is_err() => false,
        Target::Gcn => Plugin::load(target).map_or_else(
            |_| has_amd_driver(),
            |plugin| plugin.count(Requirements::default()) != Some(0),
        ),
    };
    let mut targets = Target::ALL.into_iter();
    let target = targets.find(|&it| has_code(&images, it) && is_present(it));
    target.map(Target::vendor)
}

/// For a construct that is left to the host for want of devices.
pub fn warn_of_unused_gpu() {
    static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
    if image::generation() != 0
        && let Err(why) = so_far()
        && !HAS_LOOKED.load(Ordering::Relaxed)
        && !HAS_LOOKED.swap(true, Ordering::Relaxed)
        && let Some(vendor) = gpu_for_registered_code()
    {
        let why = match why {
            NO_IMAGE => {
                "the program counted the devices or mapped data before it loaded its device code"
            }
            why => why,
        };
        diagnostic::warn(format_args!(
            "target regions run on the host, and not on the {vendor} GPU: {why}"
        ));
    }
}
