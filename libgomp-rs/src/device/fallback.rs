//! Runs a region on the host because its device has no code for it.
//!
//! The answer is right only if the host has the region's data. So what the device holds of it must
//! equal the host's copy beforehand, and gets the region's changes afterwards.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use host_process::diagnostic;

use super::driver::Result;
use super::instance::Device;
use super::item::{Item, Kind};
use super::memory::{Space, Transfer};
use super::region::Region;
use super::{image, modules, record};
use crate::settings::{self, TargetOffload};

/// Host bytes that are mapped, their address on the device, and what the device has there.
struct Mirror {
    host: Range<usize>,
    device: usize,
    bytes: Vec<u8>,
}

impl Mirror {
    fn on_host(&self) -> &[u8] {
        // SAFETY: the region maps these bytes, so they are valid until it has ended.
        unsafe { std::slice::from_raw_parts(self.host.start as *const u8, self.host.len()) }
    }

    /// From the first byte that differs to the last.
    fn difference(&self) -> Option<Range<usize>> {
        let mut pairs = self.on_host().iter().zip(&self.bytes);
        let last = pairs.clone().rposition(|(one, other)| one != other)?;
        Some(pairs.position(|(one, other)| one != other)?..last + 1)
    }
}

fn why_no_code(device: &Device, site: usize) -> String {
    let mut images = image::registered();
    images.retain(|image| image.functions.contains(&site));
    let refusals = images.iter().map(|image| device.driver.accepts(image));
    let refusal = refusals.filter_map(Result::err).next();
    let is_built = || modules::containing(site).is_some_and(|it| it.has_device_code());
    refusal.unwrap_or_else(|| match is_built() {
        true => "its device code is not registered during constructors and destructors".to_owned(),
        false => "it was not built with -foffload".to_owned(),
    })
}

pub fn run(device: &'static Device, region: Region) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let site = region.site();
    if settings::get().target_offload == TargetOffload::Mandatory {
        diagnostic::fatal(format_args!(
            "OMP_TARGET_OFFLOAD is set to MANDATORY, but device cannot be used for offloading \
             {}: {}",
            modules::describe(site),
            why_no_code(device, site)
        ));
    }
    let stop = |error: String| -> ! {
        let why = why_no_code(device, site);
        record::stop(device, site, &format!("{why}, and {error}"))
    };
    let mirrors = mirror(device, &region.items, site).unwrap_or_else(|it| stop(it));
    if !HAS_WARNED.load(Relaxed) && !HAS_WARNED.swap(true, Relaxed) {
        diagnostic::warn(format_args!(
            "the target region at {} runs on the host, and not on device {}: {}",
            modules::describe(site),
            device.number,
            why_no_code(device, site)
        ));
    }
    region.run_on_host();
    for mirror in mirrors {
        let Some(changed) = mirror.difference() else {
            continue;
        };
        let (to, from) = (mirror.device, mirror.host.start);
        let (spaces, at) = ((Space::Device(device), Space::Host), changed.start);
        // SAFETY: the bytes are mapped.
        unsafe { Transfer::bytes(spaces, to + at, from + at, changed.len()).perform(site) }
            .unwrap_or_else(|it| stop(it));
    }
}

/// Fails unless the host has all that the items name.
fn mirror(device: &'static Device, items: &[Item], site: usize) -> Result<Vec<Mirror>> {
    // A region uses `declare target` variables with no item for them.
    let variables = image::registered().into_iter().flat_map(|it| it.variables);
    let mut variables: Vec<_> = variables.map(|it| it.host..it.host + it.size()).collect();
    if let Some(module) = modules::containing(site).filter(|_| !variables.is_empty()) {
        module.keep_reachable(&mut variables);
    }
    let variables = || variables.iter().cloned();
    let state = (device.table).lock_unclaimed(items.iter().map(Item::range).chain(variables()));
    let may_point = |it: &&Item| matches!(it.kind, Kind::Value | Kind::EmptySection { .. });
    if (items.iter().filter(may_point)).any(|it| state.table.is_device_address(it.host)) {
        return Err("the host cannot follow its pointer to the device's memory".to_owned());
    }
    let parts = items.iter().flat_map(|item| state.table.mapped_parts(item));
    let parts: Vec<_> =
        (parts.chain(variables().flat_map(|it| state.table.parts_of(it)))).collect();
    drop(state);
    let fetch = |(host, address): (Range<usize>, usize)| {
        let mut bytes = vec![0u8; host.len()];
        let (spaces, to) = ((Space::Host, Space::Device(device)), bytes.as_mut_ptr());
        // SAFETY: the bytes are mapped, and the buffer has room for them.
        unsafe { Transfer::bytes(spaces, to as usize, address, host.len()).perform(site)? };
        let mirror = Mirror {
            host,
            device: address,
            bytes,
        };
        match mirror.on_host() == mirror.bytes {
            true => Ok(mirror),
            false => Err("it cannot run on the host while its data is on the device".to_owned()),
        }
    };
    parts.into_iter().map(fetch).collect()
}
