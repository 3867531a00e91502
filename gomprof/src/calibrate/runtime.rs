//! Calls the runtime as a program built by GCC would, with one target region of its own.

use anyhow::{Context, Result};
use libloading::Library;
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::{ptr, slice};

const PTX: &str = concat!(include_str!("kernel.ptx"), "\0");
const VERSION: u32 = 0x1_0001;
const NVPTX: i32 = 5;
/// Map kinds, with the logarithm of an alignment in the high byte.
const TO_AND_FROM: u16 = 0x203;
const BY_VALUE: u16 = 0x00d;
/// What GCC passes when a construct has no `device` clause.
pub const DEFAULT_DEVICE: i32 = -1;

type Body = unsafe extern "C" fn(*const [usize; 3]);
type Target = unsafe extern "C" fn(
    i32,
    Body,
    usize,
    *const usize,
    *const usize,
    *const u16,
    u32,
    usize,
    *const isize,
);
type Parallel = unsafe extern "C" fn(unsafe extern "C" fn(&Job), &Job, u32, u32);
type Query = unsafe extern "C" fn() -> i32;

/// One step of the reference work: a shift, an exclusive or, and a multiply-add.
pub fn scramble(values: &mut [u32], rounds: usize) {
    // The inner loop is over values, so that the compiler can use vectors.
    for block in values.chunks_mut(64) {
        for _ in 0..rounds {
            for value in block.iter_mut() {
                *value = (*value ^ *value >> 15)
                    .wrapping_mul(0x2c1b_3c6d)
                    .wrapping_add(1);
            }
        }
    }
}

/// The host version of `kernel.ptx`, under the same name, as GCC's would be.
#[unsafe(no_mangle)]
unsafe extern "C" fn gomprof_calibration_kernel(arguments: *const [usize; 3]) {
    // SAFETY: the runtime passes the three items of `Runtime::offload`.
    let [values, count, rounds] = unsafe { *arguments };
    if count > 0 {
        // SAFETY: as above.
        scramble(
            unsafe { slice::from_raw_parts_mut(values as *mut u32, count) },
            rounds,
        );
    }
}

struct Job {
    values: *mut u32,
    count: usize,
    rounds: usize,
    thread_num: Query,
    team_size: Query,
}

unsafe extern "C" fn share(job: &Job) {
    // SAFETY: each thread takes a different part of the slice that `on_all_cores` holds.
    unsafe {
        let (own, all) = ((job.thread_num)() as usize, (job.team_size)() as usize);
        let (start, end) = (job.count * own / all, job.count * (own + 1) / all);
        scramble(
            slice::from_raw_parts_mut(job.values.add(start), end - start),
            job.rounds,
        );
    }
}

/// Each method gives the function that it calls the signature that GCC does.
pub struct Runtime(&'static Library);

impl Runtime {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the library is ours.
        let library = unsafe { Library::new(path) };
        let library = library.with_context(|| format!("cannot load {}", path.display()))?;
        let runtime = Self(Box::leak(Box::new(library)));
        let forever = |words: Vec<usize>| words.leak().as_ptr() as usize;
        let functions = forever(vec![gomprof_calibration_kernel as Body as usize]);
        let host = forever(vec![functions, functions + size_of::<usize>(), 0, 0]);
        let objects = forever(vec![PTX.as_ptr() as usize, PTX.len()]);
        let kernels = forever(vec![c"gomprof_calibration_kernel".as_ptr() as usize, 0]);
        let image = forever(vec![objects, 1, forever(vec![]), 0, kernels, 1]);
        let register: unsafe extern "C" fn(u32, usize, i32, usize) =
            runtime.function("GOMP_offload_register_ver")?;
        // SAFETY: the tables are laid out as GCC's are, and are never freed.
        unsafe { register(VERSION, host, NVPTX, image) };
        Ok(runtime)
    }

    fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the callers name the function's type, and the library is never closed.
        Ok(*unsafe { self.0.get::<F>(name.as_bytes()) }?)
    }

    /// Also the host's device number.
    pub fn device_count(&self) -> Result<i32> {
        // SAFETY: the call has no arguments.
        Ok(unsafe { self.function::<Query>("omp_get_num_devices")?() })
    }

    pub fn uid(&self, device: i32) -> Result<String> {
        let uid: unsafe extern "C" fn(i32) -> *const c_char =
            self.function("omp_get_uid_from_device")?;
        // SAFETY: a device that exists has an identifier.
        Ok(unsafe { CStr::from_ptr(uid(device)) }
            .to_string_lossy()
            .into())
    }

    /// Gives what runs [`scramble`] in a target region that maps the values both ways.
    pub fn offload(&self, device: i32) -> Result<impl Fn(&mut [u32], usize)> {
        let target: Target = self.function("GOMP_target_ext")?;
        Ok(move |values: &mut [u32], rounds| {
            let addresses = [values.as_mut_ptr() as usize, values.len(), rounds];
            let sizes = [size_of_val(values), 0, 0];
            let kinds = [TO_AND_FROM, BY_VALUE, BY_VALUE];
            let (addresses, sizes, kinds) = (addresses.as_ptr(), sizes.as_ptr(), kinds.as_ptr());
            let body = gomprof_calibration_kernel;
            // SAFETY: the three arrays describe the body's three items.
            unsafe { target(device, body, 3, addresses, sizes, kinds, 0, 0, ptr::null()) };
        })
    }

    /// Gives what runs [`scramble`] in a parallel region.
    pub fn on_all_cores(&self) -> Result<impl Fn(&mut [u32], usize)> {
        let parallel: Parallel = self.function("GOMP_parallel")?;
        let thread_num = self.function("omp_get_thread_num")?;
        let team_size = self.function("omp_get_num_threads")?;
        Ok(move |values: &mut [u32], rounds| {
            let job = Job {
                values: values.as_mut_ptr(),
                count: values.len(),
                rounds,
                thread_num,
                team_size,
            };
            // SAFETY: the job outlives the region.
            unsafe { parallel(share, &job, 0, 0) };
        })
    }

    /// Gives `measure` what copies `length` bytes to the device, or else back.
    pub fn with_copies<T>(
        &self,
        device: i32,
        length: usize,
        measure: impl FnOnce(&mut dyn FnMut(bool) -> bool) -> T,
    ) -> Result<T> {
        type Copy = unsafe extern "C" fn(*mut u8, *mut u8, usize, usize, usize, i32, i32) -> i32;
        let allocate: unsafe extern "C" fn(usize, i32) -> *mut u8 =
            self.function("omp_target_alloc")?;
        let free: unsafe extern "C" fn(*mut u8, i32) = self.function("omp_target_free")?;
        let copy: Copy = self.function("omp_target_memcpy")?;
        let (mut bytes, host) = (vec![1u8; length], self.device_count()?);
        // SAFETY: both buffers have that length, and the device's is freed once.
        unsafe {
            let (near, far) = (bytes.as_mut_ptr(), allocate(length, device));
            anyhow::ensure!(
                !far.is_null(),
                "device {device} has no room for {length} bytes"
            );
            let result = measure(&mut |is_upload| match is_upload {
                true => copy(far, near, length, 0, 0, device, host) == 0,
                false => copy(near, far, length, 0, 0, host, device) == 0,
            });
            free(far, device);
            Ok(result)
        }
    }
}
