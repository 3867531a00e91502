//! A device that runs the host version of each region, on memory of its own.

use std::alloc::{self, Layout};
use std::ffi::{CStr, CString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr;
use std::time::{Duration, Instant};

use super::driver::{self, ALIGNMENT, Arrived, Command, Driver, Launch, Queue, Result};
use super::host::{self, Role};
use super::image::{Image, read_list};
use super::item::Body;
use super::mapping::UNSET_BYTE;
use super::modules;

pub struct Emulated {
    role: Role,
    uid: CString,
}

impl Emulated {
    pub fn new(role: Role) -> Self {
        let uid = match role {
            Role::Emulated(number) => format!("EMULATED-{number}"),
            Role::Host | Role::Hybrid => String::new(),
        };
        let uid = CString::new(uid).unwrap_or_default();
        Self { role, uid }
    }
}

impl Driver for Emulated {
    fn name(&self) -> &str {
        match self.role {
            Role::Emulated(_) => "emulated",
            Role::Host | Role::Hybrid => "host",
        }
    }

    fn uid(&self) -> &CStr {
        &self.uid
    }

    fn concurrency(&self) -> usize {
        1
    }

    fn survives_fork(&self) -> bool {
        true
    }

    fn shares_memory(&self) -> bool {
        false
    }

    fn accepts(&self, _image: &Image) -> Result {
        Ok(())
    }

    fn image_generation(&self) -> u64 {
        modules::generation()
    }

    /// A GCC that can offload lists regions and variables even when it builds no device code.
    fn images(&self) -> Vec<Image> {
        let image = |module: modules::Module| {
            let sections = module.sections([".gnu.offload_funcs", ".gnu.offload_vars"]);
            // SAFETY: GCC fills these sections with such lists.
            let (functions, variables) =
                unsafe { (read_list(&sections[0]), read_list(&sections[1])) };
            let mut id = DefaultHasher::new();
            (&sections, &functions).hash(&mut id);
            Image {
                id: id.finish(),
                functions,
                variables,
                ..Image::default()
            }
        };
        let images = modules::loaded().into_iter().map(image);
        images.filter(|it| !it.variables.is_empty()).collect()
    }

    /// Host code addresses the variables directly, so they cannot have storage of their own.
    fn load(&self, image: &Image) -> Result<Vec<usize>> {
        Ok(image.variables.iter().map(|it| it.host).collect())
    }

    fn unload(&self, _image: &Image) {}

    fn can_run(&self, _body: Body) -> bool {
        true
    }

    fn allocate(&self, size: usize) -> Result<usize> {
        let layout = Layout::from_size_align(size, ALIGNMENT);
        // SAFETY: the size is not 0.
        let start = layout.map_or(ptr::null_mut(), |layout| unsafe { alloc::alloc(layout) });
        if start.is_null() {
            return Err(driver::out_of_memory(size));
        }
        if self.role != Role::Hybrid {
            // SAFETY: the allocation has that size.
            unsafe { start.write_bytes(UNSET_BYTE, size) };
        }
        host_process::sanitizer::forget_accesses(start.addr()..start.addr() + size);
        Ok(start as usize)
    }

    unsafe fn free(&self, address: usize, size: usize) {
        // SAFETY: this is the layout that `allocate` checked.
        unsafe {
            let layout = Layout::from_size_align_unchecked(size, ALIGNMENT);
            alloc::dealloc(address as *mut u8, layout);
        }
    }

    fn open_queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Immediate(self.role)))
    }

    fn close(&self) {}
}

/// Does everything as it is asked.
struct Immediate(Role);

impl Queue for Immediate {
    unsafe fn submit(&mut self, command: Command, length: usize) -> Result {
        let (to, from) = match command {
            Command::Upload { host, device } => (device, host),
            Command::Download { host, device } => (host, device),
            Command::Copy { to, from } => (to, from),
            Command::Fill { device, value } => {
                // SAFETY: the caller's contract.
                unsafe { (device as *mut u8).write_bytes(value, length) };
                return Ok(());
            }
        };
        // SAFETY: the caller's contract.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, length) };
        Ok(())
    }

    fn wait(&mut self) -> Result {
        Ok(())
    }

    unsafe fn run(&mut self, launch: &Launch, arrived: Arrived) -> Result<Duration> {
        if let Some(arrived) = arrived {
            arrived();
        }
        let start = Instant::now();
        let arguments = launch.arguments as *mut usize;
        // SAFETY: the caller's contract.
        unsafe { host::run(launch.body, arguments, launch.limits, self.0) };
        Ok(start.elapsed())
    }
}
