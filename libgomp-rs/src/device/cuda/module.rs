//! Finds an image's kernels and variables on the device, and chooses each launch's size.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use super::admission::{Admission, Shape};
use super::api::{self, Handle, ask, call};
use super::{Gpu, attribute, link};
use crate::device::driver::Result;
use crate::device::image::{Image, Ptx, Variable};
use crate::device::item::{Limits, POINTER_SIZE};

/// GCC runs each OpenMP thread on a warp, and its `simd` lanes on the warp's threads.
pub const WARP_SIZE: u32 = 32;
/// The length of the device library's tables.
const MAX_WARPS: u32 = 32;
const DEFAULT_WARPS: u32 = 8;

pub struct Kernel {
    pub function: Handle,
    pub admission: Arc<Admission>,
    max_warps: u32,
    /// How many warps fit on one multiprocessor at once, going by their registers.
    resident_warps: u32,
    multiprocessors: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Grid {
    pub teams: u32,
    pub warps: u32,
    pub shape: Shape,
}

impl Kernel {
    /// Each block needs stacks, so there are no more than can run at once. The device library
    /// deals further teams out among them.
    pub fn grid(&self, limits: Limits) -> Grid {
        let asked = |limit: i32| u32::try_from(limit).ok().filter(|&it| it > 0);
        let warps = (asked(limits.threads).unwrap_or(DEFAULT_WARPS)).min(self.max_warps);
        let most = (self.resident_warps / warps).max(1) * self.multiprocessors;
        let teams = asked(limits.teams).map_or(most, |teams| teams.min(most));
        let is_known = limits.teams == 0 || asked(limits.teams) == Some(teams);
        Grid {
            teams,
            warps,
            shape: is_known.then_some((teams, warps)),
        }
    }
}

pub struct Loaded {
    pub module: Handle,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<usize>,
}

/// The context is current.
pub fn load(gpu: &Gpu, image: &Image) -> Result<Loaded> {
    let matches = |ptx: &&Ptx| {
        ptx.kernel_names().len() == image.functions.len()
            && ptx.variable_names().len() == image.variables.len()
    };
    let ptx = image.ptx.filter(matches);
    let ptx = ptx.ok_or("the device code lists other regions or variables than the host code")?;
    let module = Module {
        gpu,
        handle: link::load(gpu, ptx)?,
    };
    module.set_library_variables()?;
    let admission = Arc::default();
    let kernels = ptx
        .kernel_names()
        .map(|name| module.kernel(name, &admission));
    let variables = ptx.variable_names().zip(&image.variables);
    let variables = variables.map(|(name, &variable)| module.variable(name, variable));
    Ok(Loaded {
        module: module.handle,
        kernels: kernels.collect::<Result<_>>()?,
        variables: variables.collect::<Result<_>>()?,
    })
}

struct Module<'a> {
    gpu: &'a Gpu,
    handle: Handle,
}

impl Module<'_> {
    fn kernel(&self, name: &CStr, admission: &Arc<Admission>) -> Result<Kernel> {
        let api = self.gpu.api;
        // SAFETY: the name is a C string, and the call writes one handle.
        let function = unsafe { ask!(api, cuModuleGetFunction(self.handle, name.as_ptr()))? };
        // SAFETY: the call writes one integer.
        let attribute = |which| unsafe { ask!(api, cuFuncGetAttribute(which, function)) };
        let threads = c_int::cast_unsigned(attribute(api::FUNCTION_MAX_THREADS)?);
        let registers = c_int::cast_unsigned(attribute(api::FUNCTION_REGISTERS)?).max(1);
        Ok(Kernel {
            function,
            admission: admission.clone(),
            max_warps: (threads / WARP_SIZE).clamp(1, MAX_WARPS),
            resident_warps: self.gpu.registers_per_multiprocessor / (registers * WARP_SIZE),
            multiprocessors: self.gpu.multiprocessors,
        })
    }

    /// The address, if the module has a variable of that name.
    fn global(&self, name: &CStr, expected_size: usize) -> Result<Option<usize>> {
        let api = self.gpu.api;
        let (mut address, mut size) = (0, 0);
        // SAFETY: the name is a C string, and the call writes one address and one size.
        let status = unsafe {
            (api.cuModuleGetGlobal_v2)(&raw mut address, &raw mut size, self.handle, name.as_ptr())
        };
        if status == api::NOT_FOUND {
            return Ok(None);
        }
        api.check(status, "cuModuleGetGlobal_v2")?;
        if size != expected_size {
            return Err(format!(
                "{name:?} has {size} bytes there, not {expected_size}"
            ));
        }
        Ok(Some(address))
    }

    fn variable(&self, name: &CStr, variable: Variable) -> Result<usize> {
        if variable.is_link() != name.to_bytes().ends_with(b"$linkptr") {
            return Err(format!(
                "the device code lists {name:?} out of order, as some versions of nvptx-tools do \
                 when there are `declare target link` variables (GCC bug 100059)"
            ));
        }
        let size = match variable.is_link() {
            true => POINTER_SIZE,
            false => variable.size(),
        };
        let address = self.global(name, size)?;
        address.ok_or_else(|| format!("the device code lacks {name:?}"))
    }

    /// These stand behind `omp_get_wtime` and `omp_get_device_num`, if the code calls them.
    fn set_library_variables(&self) -> Result {
        let gpu = self.gpu;
        let kilohertz = attribute(gpu.api, gpu.device, api::DEVICE_CLOCK_KHZ)?;
        let seconds_per_tick = (1e-3 / f64::from(kilohertz)).to_ne_bytes();
        let number = gpu.number.to_ne_bytes();
        let values: [(_, &[u8]); 2] = [
            (c"__nvptx_clocktick", &seconds_per_tick),
            (c"__gomp_device_num", &number),
        ];
        for (name, value) in values {
            if let Some(device) = self.global(name, value.len())? {
                let (host, stream) = (value.as_ptr() as usize, Handle::default());
                // SAFETY: both sides have that size, and the copy is waited for.
                unsafe {
                    call!(
                        gpu.api,
                        cuMemcpyHtoDAsync_v2(device, host, value.len(), stream)
                    )?;
                    call!(gpu.api, cuStreamSynchronize(stream))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_follows_the_clauses_within_the_limits_of_the_device() {
        let kernel = Kernel {
            function: Handle::default(),
            admission: Arc::default(),
            max_warps: 16,
            resident_warps: 32,
            multiprocessors: 10,
        };
        let grid = |teams, threads| {
            let grid = kernel.grid(Limits { teams, threads });
            (grid.teams, grid.warps, grid.shape.is_some())
        };
        assert_eq!(grid(0, 0), (40, 8, true));
        assert_eq!(grid(1, 99), (1, 16, true));
        assert_eq!(grid(20, 16), (20, 16, true));
        assert_eq!(grid(21, 16), (20, 16, false));
        assert_eq!(grid(-1, -1), (40, 8, false));
    }
}
