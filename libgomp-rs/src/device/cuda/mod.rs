//! NVIDIA's GPUs, through the driver API.

mod admission;
mod api;
mod kernel;
mod link;
mod module;
mod ptx;
mod stacks;
mod stream;

use std::ffi::{CStr, CString, c_int};
use std::sync::{Arc, Mutex, OnceLock};

use host_process::lock;
use rustc_hash::FxHashMap;

use super::driver::{self, Driver, Queue, Result};
use super::image::{Image, Requirements, Target};
use super::item::Body;
use super::pool::{Pool, Source};
pub use api::start;
use api::{Api, Handle, ask, call};
use kernel::Kernel;
use module::Module;
use ptx::Ptx;
use stacks::Stacks;

/// Enough to copy each way while one kernel runs and the next is queued.
const CONCURRENCY: usize = 4;

pub struct Gpu {
    api: &'static Api,
    /// Its OpenMP device number, which is its place in the driver's list.
    number: c_int,
    device: c_int,
    name: String,
    uid: CString,
    multiprocessors: u32,
    registers_per_multiprocessor: u32,
    /// Made on first use, since it takes a good part of a second and of the memory.
    context: OnceLock<Result<Handle>>,
    pool: Pool,
    /// By image.
    modules: Mutex<FxHashMap<u64, Module>>,
    /// By the address of the host version.
    kernels: Mutex<FxHashMap<usize, Arc<Kernel>>>,
    stacks: Stacks,
    /// The size of a block of stacks that lets several small kernels overlap.
    least_stack_bytes: usize,
    shares_memory: bool,
}

/// At least one, or the reason why there is none.
pub fn discover(requirements: Requirements) -> Result<Vec<Gpu>> {
    let api = Api::load()?;
    // SAFETY: the call writes one integer.
    match unsafe { ask!(api, cuDeviceGetCount())? } {
        ..=0 => Err("NVIDIA's driver finds no GPU".to_owned()),
        count => (0..count)
            .map(|ordinal| Gpu::new(api, ordinal, requirements))
            .collect(),
    }
}

fn attribute(api: &Api, device: c_int, attribute: c_int) -> Result<u32> {
    // SAFETY: the call writes one integer.
    unsafe { ask!(api, cuDeviceGetAttribute(attribute, device)) }.map(c_int::cast_unsigned)
}

/// As `nvidia-smi -L` prints it.
fn uid(uuid: [u8; 16]) -> CString {
    let hex = format!("{:032x}", u128::from_be_bytes(uuid));
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &hex[digits]);
    CString::new(format!("GPU-{}", groups.join("-"))).unwrap_or_default()
}

impl Gpu {
    fn new(api: &'static Api, ordinal: c_int, requirements: Requirements) -> Result<Self> {
        let mut name = [0; 256];
        // SAFETY: each call writes one value of the given size.
        let (device, uuid, memory): (_, _, usize) = unsafe {
            let device = ask!(api, cuDeviceGet(ordinal))?;
            call!(api, cuDeviceGetName(name.as_mut_ptr(), 255, device))?;
            let uuid = ask!(api, cuDeviceGetUuid_v2(device))?;
            (device, uuid, ask!(api, cuDeviceTotalMem_v2(device))?)
        };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let attribute = |which| attribute(api, device, which);
        Ok(Self {
            api,
            number: ordinal,
            device,
            name: name.to_string_lossy().into_owned(),
            uid: uid(uuid),
            multiprocessors: attribute(api::DEVICE_MULTIPROCESSORS)?,
            registers_per_multiprocessor: attribute(api::DEVICE_REGISTERS_PER_MULTIPROCESSOR)?,
            context: OnceLock::new(),
            pool: Pool::new(memory / 4),
            modules: Mutex::default(),
            kernels: Mutex::default(),
            stacks: Stacks::default(),
            least_stack_bytes: (memory / 64).min(64 << 20),
            shares_memory: requirements.shares_memory()
                && attribute(api::DEVICE_PAGEABLE_MEMORY_ACCESS)? != 0,
        })
    }

    /// Makes the device's context current, and leaves it so for the program's own CUDA calls.
    fn enter(&self) -> Result {
        let context = self.context.get_or_init(|| self.choose_context()).clone()?;
        // SAFETY: the context is never destroyed.
        unsafe { call!(self.api, cuCtxSetCurrent(context)) }
    }

    /// The one that the program is using on this GPU, or else the one that CUDA's libraries use.
    fn choose_context(&self) -> Result<Handle> {
        // SAFETY: each call writes one handle or one integer.
        unsafe {
            let current = ask!(self.api, cuCtxGetCurrent())?;
            match current != Handle::default() && ask!(self.api, cuCtxGetDevice())? == self.device {
                true => Ok(current),
                false => ask!(self.api, cuDevicePrimaryCtxRetain(self.device)),
            }
        }
    }
}

impl Source for Gpu {
    fn allocate_new(&self, size: usize) -> Result<Option<usize>> {
        self.enter()?;
        let mut address = 0;
        // SAFETY: the call writes one address.
        match unsafe { (self.api.cuMemAlloc_v2)(&raw mut address, size) } {
            api::OUT_OF_MEMORY => Ok(None),
            status => api::check(status, "cuMemAlloc_v2").map(|()| Some(address)),
        }
    }

    /// A fault that this meets stays with the context, so the next call reports it.
    unsafe fn give_back(&self, address: usize) {
        if self.enter().is_ok() {
            // SAFETY: the caller's contract.
            unsafe { (self.api.cuMemFree_v2)(address) };
        }
    }
}

impl Driver for Gpu {
    fn name(&self) -> &str {
        &self.name
    }

    fn uid(&self) -> &CStr {
        &self.uid
    }

    fn concurrency(&self) -> usize {
        CONCURRENCY
    }

    fn survives_fork(&self) -> bool {
        false
    }

    fn shares_memory(&self) -> bool {
        self.shares_memory
    }

    fn accepts(&self, image: &Image) -> Result {
        match driver::code_for(self, Target::Nvptx, image)? {
            code if !Ptx::is_known(code) => Err("its code is from a later GCC than 16".to_owned()),
            code if code.requirements.has_reverse_offload() => {
                Err("it `requires` reverse_offload, which the `cuda` driver lacks".to_owned())
            }
            // They would be in the device's memory, and nothing would copy them.
            _ if self.shares_memory && image.variables.iter().any(|it| !it.is_link()) => {
                Err("it has `declare target` variables, and `requires` shared memory".to_owned())
            }
            // SAFETY: the code is known, and registered.
            code if !image.indirect_functions.is_empty()
                && unsafe { Ptx::of(code) }.wants_indirect_hash_table() =>
            {
                Err(
                    "it has `indirect` functions from GCC 16, which the `cuda` driver lacks"
                        .to_owned(),
                )
            }
            _ => Ok(()),
        }
    }

    fn load(&self, image: &Image) -> Result<Vec<usize>> {
        self.enter()?;
        let loaded = module::load(self, image)?;
        lock(&self.modules).insert(image.id, loaded.module);
        let kernels = loaded.kernels.into_iter().map(Arc::new);
        lock(&self.kernels).extend(image.functions.iter().copied().zip(kernels));
        Ok(loaded.variables)
    }

    fn unload(&self, image: &Image) {
        for function in &image.functions {
            lock(&self.kernels).remove(function);
        }
        let module = lock(&self.modules).remove(&image.id);
        module.into_iter().for_each(|it| it.unload(self));
    }

    fn can_run(&self, body: Body) -> bool {
        lock(&self.kernels).contains_key(&(body as usize))
    }

    fn allocate(&self, size: usize) -> Result<usize> {
        self.pool.allocate(self, size)
    }

    unsafe fn free(&self, address: usize, size: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.pool.free(self, address, size) };
    }

    fn open_queue(&'static self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(stream::Stream::new(self)?))
    }

    fn close(&self) {
        let modules = std::mem::take(&mut *lock(&self.modules));
        modules.into_values().for_each(|it| it.unload(self));
    }
}
