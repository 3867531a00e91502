//! GCC's own libgomp tests.
//!
//! They are under the GPL, so they are unpacked into a cache and never enter this tree.

mod build;
mod device;
mod directives;
mod interface;
mod language;
mod release;
mod selector;
mod suite;
mod tcl;
mod trial;

pub use device::Device;
pub use interface::Interface;
pub use release::Release;

use crate::comparison::{Comparison, Job};
use anyhow::Result;
use std::{path::Path, sync::Arc};

pub const SAMPLE: &str = include_str!("sample.txt");
pub const OPENACC_SAMPLE: &str = include_str!("openacc_sample.txt");

pub fn jobs<'a>(
    comparison: &'a Comparison,
    cache: &Path,
    release: Release,
    interface: Interface,
    device: Option<Device>,
) -> Result<Vec<Job<'a>>> {
    let tree = suite::unpack(&release.tarball()?, cache)?;
    let mut tests = suite::list(&tree, interface, device)?;
    for test in &mut tests {
        release.allow_differences(test);
    }
    let trial = Arc::new(trial::Trial {
        comparison,
        stock: release.libgomp(),
        device,
        builder: build::Builder::new(
            release,
            device.is_some_and(Device::needs_image),
            comparison.sanitize,
            &tree,
            cache,
        )?,
    });
    let job = |test: suite::Test| {
        let trial = Arc::clone(&trial);
        Job {
            name: test.name.clone(),
            judge: Box::new(move || trial.judge(&test)),
        }
    };
    Ok(tests.into_iter().map(job).collect())
}
