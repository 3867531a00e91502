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

const REGISTERS_IMAGE: &[u8] = b"GOMP_offload_register";

pub fn has_device_code(module: Module) -> bool {
    (module.imports()).any(|it| it.name.starts_with(REGISTERS_IMAGE))
}

/// Clang's code may have been linked to this library, under libgomp's name.
pub fn note(module: Module) {
    let runtime = module.needed().find_map(runtime_named);
    let mut has_kmp_calls = false;
    for name in module.imports().map(|it| it.name) {
        has_kmp_calls |= name.starts_with(b"__kmpc_");
        if runtime.is_some() && name.starts_with(b"GOMP_") {
            GCC_CODE.store(true, Relaxed);
            match name {
                b"GOMP_masked_end" | b"GOMP_reduction_end" => GCC_17_CODE.store(true, Relaxed),
                b"GOMP_target_ext" | b"GOMP_target" => TARGET_REGIONS.store(true, Relaxed),
                _ if name.starts_with(REGISTERS_IMAGE) => DEVICE_CODE.store(true, Relaxed),
                _ => {}
            }
        }
    }
    LLVM_CODE.fetch_or(has_kmp_calls, Relaxed);
    match runtime {
        _ if has_kmp_calls => LIBOMP.store(true, Relaxed),
        Some("libgomp") => LIBGOMP.store(true, Relaxed),
        Some(_) => LIBOMP.store(true, Relaxed),
        None => {}
    }
}
