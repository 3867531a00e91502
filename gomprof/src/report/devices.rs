//! The part of a report that is about devices. `docs/offload.md` describes each field.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Device {
    pub number: u64,
    pub name: String,
    /// The lanes that are its queues.
    pub lanes: Vec<usize>,
    /// From the start of its first copy or kernel to the end of its last.
    pub span_seconds: f64,
    /// The part of that with no copy or kernel under way.
    pub idle_seconds: f64,
    #[serde(flatten)]
    pub work: DeviceWork,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct DeviceWork {
    pub kernels: u64,
    pub kernel_seconds: f64,
    pub launch_seconds: f64,
    pub allocate_seconds: f64,
    pub to_device: Copies,
    pub from_device: Copies,
    pub on_device: Copies,
    /// The part of `to_device` that sent the very bytes that were last copied there or back.
    pub repeated: Copies,
}

impl DeviceWork {
    pub fn copy_seconds(&self) -> f64 {
        self.to_device.seconds + self.from_device.seconds + self.on_device.seconds
    }

    pub fn total_seconds(&self) -> f64 {
        self.kernel_seconds + self.launch_seconds + self.allocate_seconds + self.copy_seconds()
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Copies {
    pub count: u64,
    pub bytes: u64,
    pub seconds: f64,
}

/// What a target construct or a device routine made devices do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TargetSite {
    #[serde(flatten)]
    pub work: DeviceWork,
    /// Threads' time waiting for it.
    pub waited_seconds: f64,
    /// Going by hybrid scheduling's times, or else by `gomprof calibrate`.
    pub fastest_on: Option<FastestOn>,
    pub hybrid: Option<Hybrid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FastestOn {
    /// Even one core would beat the device.
    OneCore,
    AllCores,
    Device,
}

/// How hybrid scheduling split a site's regions.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Hybrid {
    pub cpu_regions: u64,
    pub device_regions: u64,
    pub cpu_seconds: f64,
    pub device_seconds: f64,
    /// a: a region's mean time on a CPU over that on a device.
    pub ratio: Option<f64>,
}
