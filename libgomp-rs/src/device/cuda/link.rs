//! Compiles and links an image's PTX, and keeps the result on disk for the next run.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io, process, ptr, slice};

use super::api::{self, Api, Handle, ask, call};
use super::ptx::Ptx;
use super::{Gpu, attribute};
use crate::device::driver::Result;

const DIGEST_BYTES: usize = 16;

/// Loads the image into the current context.
pub fn load(gpu: &Gpu, ptx: &Ptx) -> Result<Handle> {
    // SAFETY: `binary` is what the linker gave, whole.
    let load = |binary: &[u8]| unsafe { ask!(gpu.api, cuModuleLoadData(binary.as_ptr())) };
    let path = cache_path(gpu, ptx)?;
    let cached = path.as_deref().and_then(read_cached);
    if let Some(Ok(module)) = cached.as_deref().map(load) {
        return Ok(module);
    }
    let binary = link(gpu.api, ptx)?;
    if let Some(path) = path {
        // The cache only saves time.
        let _ = write_cached(&path, &binary);
    }
    load(&binary)
}

fn link(api: &Api, ptx: &Ptx) -> Result<Vec<u8>> {
    let mut log = vec![0u8; 4096];
    let mut options = [api::JIT_ERROR_LOG, api::JIT_ERROR_LOG_SIZE];
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1];
    let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
    let mut linker = Handle::default();
    // SAFETY: the log and the values outlive the linker, and its output is copied before it ends.
    let linked = unsafe {
        call!(api, cuLinkCreate_v2(2, options, values, &raw mut linker))?;
        let add = |text: &[u8]| {
            let (kind, name, length) = (api::JIT_INPUT_PTX, ptr::null(), text.len());
            let (options, values) = (ptr::null_mut(), ptr::null_mut());
            call!(
                api,
                cuLinkAddData_v2(
                    linker,
                    kind,
                    text.as_ptr(),
                    length,
                    name,
                    0,
                    options,
                    values
                )
            )
        };
        let linked = ptx.objects().try_for_each(add).and_then(|()| {
            let (mut start, mut length) = (0, 0);
            call!(api, cuLinkComplete(linker, &raw mut start, &raw mut length))?;
            Ok(slice::from_raw_parts(start as *const u8, length).to_vec())
        });
        (api.cuLinkDestroy)(linker);
        linked
    };
    linked.map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
        let log = log.to_string_lossy().trim().replace('\n', "; ");
        format!("its code cannot be linked: {error}: {log}")
    })
}

fn digest(value: impl Hash) -> u128 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    let high = hasher.finish();
    high.hash(&mut hasher);
    u128::from(high) << 64 | u128::from(hasher.finish())
}

fn cache_path(gpu: &Gpu, ptx: &Ptx) -> Result<Option<PathBuf>> {
    let is_disabled = std::env::var_os("CUDA_CACHE_DISABLE").is_some_and(|value| value == "1");
    let Some(folder) = instr::calibration::cache_folder().filter(|_| !is_disabled) else {
        return Ok(None);
    };
    // SAFETY: the call writes one integer.
    let version: i32 = unsafe { ask!(gpu.api, cuDriverGetVersion())? };
    let major = attribute(gpu.api, gpu.device, api::DEVICE_CAPABILITY_MAJOR)?;
    let minor = attribute(gpu.api, gpu.device, api::DEVICE_CAPABILITY_MINOR)?;
    let objects: Vec<_> = ptx.objects().collect();
    let name = format!("{:032x}-sm{major}{minor}-{version}", digest(objects));
    Ok(Some(folder.join("kernels").join(name)))
}

/// The driver takes a binary without its length, so a damaged one must never reach it.
fn read_cached(path: &Path) -> Option<Vec<u8>> {
    let mut binary = fs::read(path).ok()?;
    let expected = binary.split_off(binary.len().checked_sub(DIGEST_BYTES)?);
    (expected == digest(&binary[..]).to_le_bytes()).then_some(binary)
}

fn write_cached(path: &Path, binary: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let partial = path.with_extension(process::id().to_string());
    let contents = [binary, &digest(binary).to_le_bytes()].concat();
    let written = fs::write(&partial, contents).and_then(|()| fs::rename(&partial, path));
    written.or_else(|_| fs::remove_file(&partial))
}
