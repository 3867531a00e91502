//! Finds out, once, which devices there are.

use std::sync::OnceLock;

use host_process::diagnostic;
use host_process::fork::{Inherited, PerProcess};

use super::driver::{Driver, Result};
use super::emulated::Emulated;
use super::host::Role;
use super::instance::Device;
use super::{cuda, image};
use crate::settings::{self, Devices, TargetOffload};

const NO_IMAGE: &str = "the program was not built with -foffload=nvptx-none";
const TOO_NEW: &str = "the program's device code is from GCC 13 or later, which is not supported";

/// The devices, or why there is none.
pub type Found = std::result::Result<&'static [Device], &'static str>;

/// A program with no image has no devices, but may yet get some by loading a library with one.
pub fn so_far() -> Found {
    if settings::get().devices == Devices::Auto && image::generation() == 0 {
        return Err(NO_IMAGE);
    }
    for_good()
}

pub fn for_good() -> Found {
    static FOUND: Inherited<Found> = Inherited::new();
    /// A child whose parent was still searching starts again.
    static SEARCH: PerProcess<OnceLock<Result<Vec<Device>>>> = PerProcess::new();
    *FOUND.get_or_init(|| {
        let found = SEARCH.get().get_or_init(search);
        found.as_deref().map_err(String::as_str)
    })
}

fn search() -> Result<Vec<Device>> {
    let (settings, images) = (settings::get(), image::registered());
    match settings.devices {
        _ if settings.target_offload == TargetOffload::Disabled => Ok(Vec::new()),
        Devices::Emulated(count) => Ok(numbered((0..count).map(Role::Emulated).map(Emulated::new))),
        Devices::Auto if images.is_empty() => Err(NO_IMAGE.to_owned()),
        Devices::Auto if images.iter().all(|image| image.ptx.is_none()) => {
            cuda::discover()?;
            diagnostic::warn(format_args!("not using the GPU: {TOO_NEW}"));
            Err(TOO_NEW.to_owned())
        }
        Devices::Auto | Devices::Cuda => cuda::discover().map(numbered),
    }
}

fn numbered<D: Driver + 'static>(drivers: impl IntoIterator<Item = D>) -> Vec<Device> {
    let device = |(number, driver): (_, D)| Device::new(number, Box::leak(Box::new(driver)));
    (0..).zip(drivers).map(device).collect()
}
