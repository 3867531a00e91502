//! Devices. The host is the only one, so every target region runs on it.

pub mod interop;
pub mod item;
pub mod memory;
mod volume;

use std::ffi::CStr;

use crate::diagnostic;
use crate::settings::{self, Controls, TargetOffload};

/// How many devices there are besides the host.
pub const COUNT: i32 = 0;
/// The host's number, which follows those of the other devices.
pub const HOST: i32 = COUNT;
/// `omp_initial_device`, another name for the host.
const INITIAL: i32 = -1;
/// `omp_default_device`, which stands for the task's default device.
pub const DEFAULT: i32 = -5;

const HOST_UID: &CStr = c"OMP_INITIAL_DEVICE";

/// Returns if a target construct for `device` may run on the host, and else ends the program.
///
/// `device` is as GCC passes it to a construct: -1 when there is no `device` clause, and -2 for
/// `omp_initial_device` or a false `if` clause.
pub fn require_host(device: i32, default_device: i32) {
    let device = match device {
        -1 => DEFAULT,
        -2 => INITIAL,
        other => other,
    };
    is_host(device, default_device);
}

/// Whether a routine's `device` argument names the host rather than a device that is missing.
/// Ends the program where OpenMP makes a missing device an error.
pub fn is_host(device: i32, default_device: i32) -> bool {
    let offload = settings::get().target_offload;
    classify(or_default(device, default_device), offload)
        .unwrap_or_else(|error| diagnostic::fatal(error))
}

fn or_default(device: i32, default_device: i32) -> i32 {
    if device == DEFAULT {
        default_device
    } else {
        device
    }
}

fn classify(device: i32, offload: TargetOffload) -> Result<bool, &'static str> {
    match (device, offload) {
        (HOST | INITIAL, _) => Ok(true),
        (..0, TargetOffload::Mandatory) => {
            Err("OMP_TARGET_OFFLOAD is set to MANDATORY, but only the host device is available")
        }
        (_, TargetOffload::Mandatory) => {
            Err("OMP_TARGET_OFFLOAD is set to MANDATORY, but device not found")
        }
        (Controls::INVALID_DEVICE, _) => Err("omp_invalid_device encountered"),
        _ => Ok(false),
    }
}

pub fn uid(device: i32, default_device: i32) -> Option<&'static CStr> {
    matches!(or_default(device, default_device), HOST | INITIAL).then_some(HOST_UID)
}

pub fn from_uid(uid: &[u8]) -> i32 {
    if uid == HOST_UID.to_bytes() {
        INITIAL
    } else {
        Controls::INVALID_DEVICE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_device_is_an_error_only_when_invalid_or_mandatory() {
        use TargetOffload::{Default, Disabled, Mandatory};
        let outcomes = |offload| [-4, -1, 0, 1].map(|device| classify(device, offload).ok());
        assert_eq!(
            outcomes(Default),
            [None, Some(true), Some(true), Some(false)]
        );
        assert_eq!(outcomes(Disabled), outcomes(Default));
        assert_eq!(outcomes(Mandatory), [None, Some(true), Some(true), None]);
    }

    #[test]
    fn only_the_host_has_a_uid() {
        assert_eq!(from_uid(uid(DEFAULT, HOST).unwrap().to_bytes()), INITIAL);
        assert_eq!(uid(DEFAULT, 1), None);
        assert_eq!(from_uid(b"GPU-0"), Controls::INVALID_DEVICE);
    }
}
