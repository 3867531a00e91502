//! NVIDIA's and AMD's GPUs, through the plugins that GCC installs for libgomp.
//!
//! The plugins are written for one call at a time on each device, beside a running kernel. They
//! print the cause of a failure themselves, through this runtime.

mod foreign;
mod images;
mod library;
mod queue;

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, OnceLock};

use host_process::lock;

use super::driver::{self, Driver, Queue, Result};
use super::image::{Image, Requirements, Target};
use super::item::Body;
use super::pool::{Pool, Source};
pub use foreign::{Action, Property};
use images::Kernels;
pub use library::{Plugin, start_hsa};
pub use queue::running_region;

/// One thread gets a region ready while another's kernel runs, as far as the plugin lets it.
const CONCURRENCY: usize = 2;
/// Small, since the program's own CUDA or HIP code cannot make the pool give memory back.
const POOL_BYTES: usize = 32 << 20;
const PROPERTY_NAME: c_int = 0x1_0001;

/// A plugin opens each device once, so OpenMP and OpenACC cannot both have it.
#[derive(Clone, Copy)]
pub enum User {
    OpenMp = 1,
    OpenAcc,
}

impl User {
    /// Whether the GPUs are this one's from now on.
    pub fn takes_gpus(self) -> bool {
        static USER: AtomicU8 = AtomicU8::new(0);
        let taken = USER.compare_exchange(0, self as u8, SeqCst, SeqCst);
        taken.err().is_none_or(|user| user == self as u8)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unused,
    Open,
    Failed,
    Closed,
}

pub struct Gpu {
    plugin: &'static Plugin,
    target: Target,
    /// Its place in the plugin's list.
    ordinal: c_int,
    /// Its OpenMP device number.
    number: i32,
    requirements: Requirements,
    /// Held for each call but those that run beside a kernel.
    state: Mutex<State>,
    name: OnceLock<String>,
    uid: OnceLock<CString>,
    kernels: Mutex<Kernels>,
    pool: Pool,
    scratch_byte: OnceLock<usize>,
    /// The plugin would make a kernel wait for another anyway, and that would count as its time.
    kernel_turn: Mutex<()>,
}

fn check(succeeded: bool, what: &str) -> Result {
    match succeeded {
        true => Ok(()),
        false => Err(format!("GCC's plugin could not {what}")),
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn copy_text(text: *const c_char) -> Option<CString> {
    // SAFETY: the caller's contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_owned())
}

impl Gpu {
    pub fn new(
        (plugin, target): (&'static Plugin, Target),
        ordinal: c_int,
        number: i32,
        requirements: Requirements,
    ) -> Self {
        Self {
            plugin,
            target,
            ordinal,
            number,
            requirements,
            state: Mutex::new(State::Unused),
            name: OnceLock::new(),
            uid: OnceLock::new(),
            kernels: Mutex::default(),
            pool: Pool::new(POOL_BYTES),
            scratch_byte: OnceLock::new(),
            kernel_turn: Mutex::default(),
        }
    }

    /// The right to call the plugin. The first use opens the device, which is slow.
    fn enter(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = lock(&self.state);
        if *state == State::Unused {
            if !User::OpenMp.takes_gpus() {
                let why = "OpenACC has the GPU, and OpenMP cannot see its data";
                return Err(format!("{why}: run this program on libgomp"));
            }
            *state = self.open();
        }
        check(*state == State::Open, "open or go on using the device").map(|()| state)
    }

    fn open(&self) -> State {
        // SAFETY: the device exists, and is opened this once. Its name is null or a C string.
        unsafe {
            if !(self.plugin.init_device)(self.ordinal) {
                return State::Failed;
            }
            let ask = self.plugin.openacc_get_property;
            if let Some(name) = ask.and_then(|ask| copy_text(ask(self.ordinal, PROPERTY_NAME))) {
                self.name.get_or_init(|| name.to_string_lossy().into());
            }
        }
        State::Open
    }

    pub fn is_accessible(&self, address: usize, size: usize) -> Option<bool> {
        let (ask, _entered) = (self.plugin.is_accessible_ptr?, self.enter().ok()?);
        // SAFETY: the device is open, and the memory is not touched.
        Some(unsafe { ask(self.ordinal, address, size) } > 0)
    }

    /// Memory that the host and the device can both use, or 0.
    pub fn allocate_managed(&self, size: usize) -> Option<usize> {
        let (allocate, _entered) = (self.plugin.managed_alloc?, self.enter().ok()?);
        // SAFETY: the device is open.
        Some(unsafe { allocate(self.ordinal, size) })
    }

    /// # Safety
    /// `address` came from [`Self::allocate_managed`], and is not used again.
    pub unsafe fn free_managed(&self, address: usize) {
        if let (Some(free), Ok(_entered)) = (self.plugin.managed_free, self.enter()) {
            // SAFETY: the caller's contract.
            unsafe { free(self.ordinal, address) };
        }
    }
}

impl Source for Gpu {
    fn allocate_new(&self, size: usize) -> Result<Option<usize>> {
        let _entered = self.enter()?;
        // SAFETY: the device is open.
        Ok(Some(unsafe { (self.plugin.alloc)(self.ordinal, size) }).filter(|&it| it != 0))
    }

    unsafe fn give_back(&self, address: usize) {
        if let Ok(_entered) = self.enter() {
            // SAFETY: the caller's contract.
            unsafe { (self.plugin.free)(self.ordinal, address) };
        }
    }
}

impl Driver for Gpu {
    fn name(&self) -> &str {
        self.name.get().map_or(self.target.vendor(), String::as_str)
    }

    /// Before GCC 15 a plugin cannot tell, and libgomp's stand-in is the device's number.
    fn uid(&self) -> &CStr {
        let ask = || {
            let (ask, _entered) = (self.plugin.get_uid?, self.enter().ok()?);
            // SAFETY: the device is open, and the answer is null or a C string.
            unsafe { copy_text(ask(self.ordinal)) }
        };
        let by_number = || CString::new(format!("OMP_DEV_{}", self.number)).unwrap_or_default();
        self.uid.get_or_init(|| ask().unwrap_or_else(by_number))
    }

    fn concurrency(&self) -> usize {
        CONCURRENCY
    }

    fn survives_fork(&self) -> bool {
        false
    }

    fn shares_memory(&self) -> bool {
        self.requirements.shares_memory()
    }

    fn defers_outside_regions(&self) -> bool {
        self.plugin.async_run.is_some()
    }

    /// NVIDIA's plugin keeps an allocation, and so the table of mappings, waiting for the running
    /// kernel. That one's call to the host would then wait for the table.
    fn may_overlap_regions(&self) -> bool {
        self.plugin.async_run.is_some() || !self.requirements.has_reverse_offload()
    }

    fn accepts(&self, image: &Image) -> Result {
        let code = driver::code_for(self, self.target, image)?;
        match code.interface() <= self.plugin.interface() {
            true => Ok(()),
            false => Err("its code is from a later GCC than the installed plugin".to_owned()),
        }
    }

    fn load(&self, image: &Image) -> Result<Vec<usize>> {
        images::load(self, image)
    }

    fn unload(&self, image: &Image) {
        images::unload(self, image);
    }

    fn can_run(&self, body: Body) -> bool {
        let kernel = lock(&self.kernels).for_body(body);
        // SAFETY: the kernel is one of a loaded image's.
        kernel.is_some_and(|it| (self.plugin.can_run).is_none_or(|ask| unsafe { ask(it.handle) }))
    }

    fn allocate(&self, size: usize) -> Result<usize> {
        self.pool.allocate(self, size)
    }

    unsafe fn free(&self, address: usize, size: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.pool.free(self, address, size) };
    }

    fn open_queue(&'static self) -> Result<Box<dyn Queue>> {
        self.enter()
            .map(|_| Box::new(queue::Synchronous::new(self)) as _)
    }

    /// A call that is under way may be the one that ends the program, so this waits for none.
    fn close(&self) {
        if let Ok(mut state) = self.state.try_lock()
            && std::mem::replace(&mut *state, State::Closed) == State::Open
        {
            // SAFETY: the device is open, and is not used again.
            unsafe { (self.plugin.fini_device)(self.ordinal) };
        }
    }
}
