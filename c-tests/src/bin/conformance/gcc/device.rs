//! Runs GCC's target tests on a device.

use clap::ValueEnum;

/// Lines of a test's name and, after a space, why it cannot pass on an emulated device.
const NEED_DEVICE_CODE: &str = include_str!("need_device_code.txt");
/// The same for a GPU, where gomp-rs differs by design.
const UNLIKE_LIBGOMP: &str = include_str!("unlike_libgomp.txt");

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// Stock libgomp has none, so every test must pass unless it is listed
    Emulated,
    /// An NVIDIA GPU through GCC's plugin, with stock libgomp as the standard
    Plugin,
    /// The same through the `cuda` driver
    Cuda,
    /// GCC's plugin over a stand-in for NVIDIA's driver, which must get stock libgomp's calls
    StandIn,
}

impl Device {
    /// The value of `GOMP_RS_DEVICES`.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Emulated => "emulated:2",
            Self::Cuda => "cuda",
            Self::Plugin | Self::StandIn => "auto",
        }
    }

    pub fn needs_image(self) -> bool {
        self != Self::Emulated
    }

    /// Whether an effective target holds, if that depends on the device.
    pub fn has(self, effective_target: &str) -> Option<bool> {
        match effective_target {
            "offload_device" | "offload_device_nonshared_as" => Some(true),
            "offload_device_shared_as" => Some(false),
            "offload_target_nvptx" | "offload_target_any" | "omp_usm" | "omp_managedmem" => {
                Some(self.needs_image())
            }
            _ => None,
        }
    }

    /// Why the test is not run, if it is listed.
    pub fn excuse(self, test: &str) -> Option<&'static str> {
        let (list, reason) = match self {
            Self::Emulated => (NEED_DEVICE_CODE, "needs code built for a device"),
            _ => (UNLIKE_LIBGOMP, "expects what gomp-rs does differently"),
        };
        let file = test.split(':').next();
        (list.lines().any(|line| line.split(' ').next() == file)).then_some(reason)
    }
}

/// Some tests have their target constructs in a file that they include.
pub fn is_target_test(name: &str, source: &str) -> bool {
    let source = source.to_lowercase();
    name.contains("target")
        || ["omp target", "omp_target_"]
            .iter()
            .any(|it| source.contains(it))
}
