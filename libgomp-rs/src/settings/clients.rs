//! Which runtimes the process's modules were built for.

use host_process::dynamic::Module;
use host_process::modules::runtime_named;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Habits;

static LIBGOMP: AtomicBool = AtomicBool::new(false);
static LIBOMP: AtomicBool = AtomicBool::new(false);
/// Code from GCC may have been linked to libomp.
static GCC_CODE: AtomicBool = AtomicBool::new(false);
static GCC_17_CODE: AtomicBool = AtomicBool::new(false);
static LLVM_CODE: AtomicBool = AtomicBool::new(false);
static TARGET_REGIONS: AtomicBool = AtomicBool::new(false);
static DEVICE_CODE: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, Default)]
pub struct Clients {
    pub libgomp: bool,
    pub libomp: bool,
}

impl Clients {
    pub fn so_far() -> Self {
        Self {
            libgomp: LIBGOMP.load(Relaxed),
            libomp: LIBOMP.load(Relaxed),
        }
    }

    /// By the interface that their code calls, whatever they were linked to.
    pub fn by_calls() -> Self {
        Self {
            libgomp: GCC_CODE.load(Relaxed),
            libomp: LLVM_CODE.load(Relaxed),
        }
    }

    /// Whether some code makes the calls that GCC 17 added for `masked` or for reductions.
    pub fn has_gccs_calls_for_tools() -> bool {
        GCC_17_CODE.load(Relaxed)
    }

    /// Whether any has a target region from GCC.
    pub fn have_target_regions() -> bool {
        TARGET_REGIONS.load(Relaxed)
    }

    /// Whether any has an image. GCC registers that only after the module's other constructors.
    pub fn have_device_code() -> bool {
        DEVICE_CODE.load(Relaxed)
    }

    /// For what the whole process shares, and a call does not say.
    pub fn habits(self) -> Habits {
        match self.libomp && !self.libgomp {
            true => Habits::Libomp,
            false => Habits::Libgomp,
        }
    }
}

pub fn has_device_code(module: Module) -> bool {
    (module.imports()).any(|it| it.name.starts_with(b"GOMP_offload_register"))
}

/// Clang's code may have been linked to this library, under libgomp's name.
pub fn note(module: Module) {
    let has_kmp_calls = module.imports().any(|it| it.name.starts_with(b"__kmpc_"));
    let runtime = module.needed().find_map(runtime_named);
    let has_gomp_calls = || module.imports().any(|it| it.name.starts_with(b"GOMP_"));
    GCC_CODE.fetch_or(runtime.is_some() && has_gomp_calls(), Relaxed);
    let is_for_tools = |name: &[u8]| matches!(name, b"GOMP_masked_end" | b"GOMP_reduction_end");
    let has_calls_for_tools = || module.imports().any(|it| is_for_tools(it.name));
    GCC_17_CODE.fetch_or(runtime.is_some() && has_calls_for_tools(), Relaxed);
    LLVM_CODE.fetch_or(has_kmp_calls, Relaxed);
    let starts_region = |name: &[u8]| matches!(name, b"GOMP_target_ext" | b"GOMP_target");
    let has_regions = || module.imports().any(|it| starts_region(it.name));
    TARGET_REGIONS.fetch_or(runtime.is_some() && has_regions(), Relaxed);
    DEVICE_CODE.fetch_or(runtime.is_some() && has_device_code(module), Relaxed);
    match runtime {
        _ if has_kmp_calls => LIBOMP.store(true, Relaxed),
        Some("libgomp") => LIBGOMP.store(true, Relaxed),
        Some(_) => LIBOMP.store(true, Relaxed),
        None => {}
    }
}
