//! Loads an image: finds its kernels and variables, and sets up GCC's device library in it.

use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::Arc;

use super::api::{self, Handle, call};
use super::kernel::Kernel;
use super::ptx::Ptx;
use super::stacks::STACK_BYTES;
use super::{Gpu, attribute, link};
use crate::device::driver::{self, Driver, Result};
use crate::device::icvs::DeviceIcvs;
use crate::device::image::{Image, Target, Variable};
use crate::device::item::POINTER_SIZE;

/// From GCC 14, each team has a heap of this size in shared memory.
const LOW_LATENCY_BYTES: u32 = 8 << 10;

pub struct Loaded {
    pub module: Module,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<usize>,
}

/// The context is current, and the driver accepts the image.
pub fn load(gpu: &Gpu, image: &Image) -> Result<Loaded> {
    let code = driver::code_for(gpu, Target::Nvptx, image)?;
    // SAFETY: an image's module stays until the device has unloaded it.
    let ptx = unsafe { Ptx::of(code) };
    if ptx.kernel_names().len() != image.functions.len()
        || ptx.variable_names().len() != image.variables.len()
    {
        return Err(driver::OTHER_LISTS.to_owned());
    }
    let mut module = Module {
        handle: link::load(gpu, ptx)?,
        indirect_map: None,
    };
    let icvs = module.set_library_variables(gpu)?;
    module.map_indirect_functions(gpu, &image.indirect_functions)?;
    let admission = Arc::default();
    let kernel = |name| {
        let function = module.function(gpu, name)?;
        let function = function.ok_or_else(|| format!("the device code lacks {name:?}"))?;
        let mut kernel = Kernel::new(gpu, function, Arc::clone(&admission))?;
        kernel.icvs = icvs;
        kernel.shared_bytes = u32::from(code.interface() >= 3) * LOW_LATENCY_BYTES;
        Ok(kernel)
    };
    let kernels = ptx.kernel_names().map(kernel).collect::<Result<_>>()?;
    let variables = ptx.variable_names().zip(&image.variables);
    let variables = variables.map(|(name, &variable)| module.variable(gpu, name, variable));
    let variables = variables.collect::<Result<_>>()?;
    module.run_all(gpu, "ctors")?;
    Ok(Loaded {
        module,
        kernels,
        variables,
    })
}

fn upload<T: ?Sized>(gpu: &Gpu, device: usize, value: &T) -> Result {
    let (host, stream) = (ptr::from_ref(value).addr(), Handle::default());
    // SAFETY: the driver checks the device's side, and the copy is waited for.
    unsafe {
        call!(
            gpu.api,
            cuMemcpyHtoDAsync_v2(device, host, size_of_val(value), stream)
        )?;
        call!(gpu.api, cuStreamSynchronize(stream))
    }
}

pub struct Module {
    handle: Handle,
    /// The address and the size of the list that turns a host function into the device's.
    indirect_map: Option<(usize, usize)>,
}

impl Module {
    fn function(&self, gpu: &Gpu, name: &CStr) -> Result<Option<Handle>> {
        let (mut function, name) = (Handle::default(), name.as_ptr());
        // SAFETY: the name is a C string, and the call writes one handle.
        match unsafe { (gpu.api.cuModuleGetFunction)(&raw mut function, self.handle, name) } {
            api::NOT_FOUND => Ok(None),
            status => api::check(status, "cuModuleGetFunction").map(|()| Some(function)),
        }
    }

    /// The address, if the module has a variable of that name.
    fn global(&self, gpu: &Gpu, name: &CStr, expected_size: usize) -> Result<Option<usize>> {
        let api = gpu.api;
        let (mut address, mut size) = (0, 0);
        // SAFETY: the name is a C string, and the call writes one address and one size.
        let status = unsafe {
            (api.cuModuleGetGlobal_v2)(&raw mut address, &raw mut size, self.handle, name.as_ptr())
        };
        if status == api::NOT_FOUND {
            return Ok(None);
        }
        api::check(status, "cuModuleGetGlobal_v2")?;
        if size != expected_size {
            return Err(format!(
                "{name:?} has {size} bytes there, not {expected_size}"
            ));
        }
        Ok(Some(address))
    }

    fn variable(&self, gpu: &Gpu, name: &CStr, variable: Variable) -> Result<usize> {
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
        let address = self.global(gpu, name, size)?;
        address.ok_or_else(|| format!("the device code lacks {name:?}"))
    }

    /// Gives the variable's address, if the code uses it.
    fn set<T>(&self, gpu: &Gpu, name: &CStr, value: T) -> Result<Option<usize>> {
        let address = self.global(gpu, name, size_of::<T>())?;
        address.map_or(Ok(()), |it| upload(gpu, it, &value))?;
        Ok(address)
    }

    /// Gives the address of the control variables, which GCC 12's code has only one of.
    fn set_library_variables(&self, gpu: &Gpu) -> Result<Option<usize>> {
        let kilohertz = attribute(gpu.api, gpu.device, api::DEVICE_CLOCK_KHZ)?;
        self.set(gpu, c"__nvptx_clocktick", 1e-3 / f64::from(kilohertz))?;
        self.set(gpu, c"__gomp_device_num", gpu.number)?;
        self.set(
            gpu,
            c"__gomp_additional_icvs",
            DeviceIcvs::initial(gpu.number),
        )
    }

    /// The list has a pair of the host's and the device's address for each, and 0 at its end.
    fn map_indirect_functions(&mut self, gpu: &Gpu, on_host: &[usize]) -> Result {
        if on_host.is_empty() {
            return Ok(());
        }
        let (mut on_device, size) = (on_host.to_vec(), size_of_val(on_host));
        let table = self.global(gpu, c"$offload_ind_func_table", size)?;
        let (table, stream) = (table.ok_or(driver::OTHER_LISTS)?, Handle::default());
        let to = on_device.as_mut_ptr() as usize;
        // SAFETY: both sides have that size, and the copy is waited for.
        unsafe {
            call!(gpu.api, cuMemcpyDtoHAsync_v2(to, table, size, stream))?;
            call!(gpu.api, cuStreamSynchronize(stream))?;
        }
        let pairs = on_host
            .iter()
            .zip(on_device)
            .flat_map(|(&host, device)| [host, device]);
        let list: Vec<usize> = pairs.chain([0]).collect();
        let size = size_of_val(&list[..]);
        let (address, _) = *self.indirect_map.insert((gpu.allocate(size)?, size));
        upload(gpu, address, &list[..])?;
        self.set(gpu, c"__gomp_indirect_addr_map", address)
            .map(drop)
    }

    /// Runs the `ctors` or the `dtors` of GCC 15 and later, on one thread. The form for OpenMP's
    /// code takes the top of a stack.
    fn run_all(&self, gpu: &Gpu, which: &str) -> Result {
        for suffix in ["", "__mgomp"] {
            let name = CString::new(format!("__do_global_{which}__entry{suffix}"));
            let Some(function) = self.function(gpu, &name.unwrap_or_default())? else {
                continue;
            };
            let (stack, stream) = (gpu.allocate(STACK_BYTES)?, Handle::default());
            let mut top = stack + STACK_BYTES;
            let (mut parameters, extra) = ([&raw mut top], ptr::null_mut());
            // SAFETY: the kernel takes that parameter or none, and has ended before the stack goes.
            unsafe {
                let parameters = parameters.as_mut_ptr();
                call!(
                    gpu.api,
                    cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, extra)
                )?;
                call!(gpu.api, cuStreamSynchronize(stream))?;
                gpu.free(stack, STACK_BYTES);
            }
            break;
        }
        Ok(())
    }

    /// A fault that this meets stays with the context, so the next call reports it.
    pub fn unload(self, gpu: &Gpu) {
        if gpu
            .enter()
            .and_then(|()| self.run_all(gpu, "dtors"))
            .is_ok()
        {
            // SAFETY: its library is going, so none of its kernels runs.
            unsafe {
                (gpu.api.cuModuleUnload)(self.handle);
                (self.indirect_map).inspect(|&(address, size)| gpu.free(address, size));
            }
        }
    }
}
