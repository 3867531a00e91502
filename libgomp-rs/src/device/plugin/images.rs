//! Loads images through a plugin, and keeps what it says of their kernels.

use std::ptr;

use host_process::lock;
use rustc_hash::FxHashMap;

use super::library::Span;
use super::{Gpu, State, check};
use crate::device::driver::{self, Result};
use crate::device::icvs::DeviceIcvs;
use crate::device::image::{Image, read_list};
use crate::device::item::Body;

#[derive(Clone, Copy)]
pub struct Kernel {
    pub handle: usize,
    /// Where its image has the whole of [`DeviceIcvs`], if it does.
    pub icvs: Option<usize>,
}

#[derive(Default)]
pub struct Kernels {
    /// By the address of the host version.
    by_body: FxHashMap<usize, Kernel>,
    /// The host version of each `device(ancestor: 1)` region, by the device's name for it.
    reverse: FxHashMap<usize, usize>,
}

impl Kernels {
    pub fn for_body(&self, body: Body) -> Option<Kernel> {
        self.by_body.get(&(body as usize)).copied()
    }

    pub fn reverse_body(&self, device_address: usize) -> Option<usize> {
        self.reverse.get(&device_address).copied()
    }
}

/// # Safety
/// `list` is null, or an array of `count` from `malloc`.
unsafe fn take_list<T: Copy>(list: *mut T, count: usize) -> Vec<T> {
    let length = if list.is_null() { 0 } else { count };
    // SAFETY: the caller's contract.
    unsafe {
        let copy = read_list(&(list.addr()..list.add(length).addr()));
        libc::free(list.cast());
        copy
    }
}

pub fn load(gpu: &Gpu, image: &Image) -> Result<Vec<usize>> {
    let code = driver::code_for(gpu, gpu.target, image)?;
    let _entered = gpu.enter()?;
    let (mut spans, mut reverse) = (ptr::null_mut::<Span>(), ptr::null_mut());
    // SAFETY: the image is registered. The plugin gives a span for each region, for each variable
    // and for the control variables, and the address of each region if it is asked.
    let (spans, reverse) = unsafe {
        let count = (gpu.plugin.load_image)(
            gpu.ordinal,
            code.version,
            code.data,
            &mut spans,
            (code.requirements.has_reverse_offload()).then_some(&mut reverse),
            image.indirect_functions.as_ptr(),
        );
        check(count >= 0, "load the device code")?;
        let spans = take_list(spans, count as usize);
        (spans, take_list(reverse, image.functions.len()))
    };
    let parts = (spans.split_at_checked(image.functions.len()))
        .and_then(|(kernels, rest)| Some((kernels, rest.split_at_checked(image.variables.len())?)));
    let Some((kernels, (variables, icvs @ ([] | [_])))) = parts else {
        return Err(driver::OTHER_LISTS.to_owned());
    };
    for (variable, [start, end]) in image.variables.iter().zip(variables) {
        // The plugins disagree on the size of a `link` variable.
        if !variable.is_link() && end - start != variable.size() {
            return Err(driver::OTHER_LISTS.to_owned());
        }
    }
    let icvs = icvs.first().filter(|[start, _]| *start != 0);
    if let Some(&[start, end]) = icvs {
        let (values, length) = (DeviceIcvs::initial(gpu.number), end - start);
        let (host, length) = (&raw const values as usize, length.min(DeviceIcvs::SIZE));
        // SAFETY: both sides have that length.
        let is_set = unsafe { (gpu.plugin.host2dev)(gpu.ordinal, start, host, length) };
        check(is_set, "set the device's control variables")?;
    }
    let icvs = icvs.and_then(|&[start, end]| (end - start == DeviceIcvs::SIZE).then_some(start));
    let bodies = || image.functions.iter().copied();
    let kernels = kernels.iter().map(|&[handle, _]| Kernel { handle, icvs });
    let mut known = lock(&gpu.kernels);
    known.by_body.extend(bodies().zip(kernels));
    known.reverse.extend(reverse.into_iter().zip(bodies()));
    Ok(variables.iter().map(|&[start, _]| start).collect())
}

pub fn unload(gpu: &Gpu, image: &Image) {
    let mut known = lock(&gpu.kernels);
    let Kernels { by_body, reverse } = &mut *known;
    image
        .functions
        .iter()
        .for_each(|body| _ = by_body.remove(body));
    reverse.retain(|_, body| by_body.contains_key(body));
    drop(known);
    if let (Some(code), Ok(()), Ok(mut entered)) = (image.code, attach(gpu), gpu.enter()) {
        // SAFETY: the image is loaded, and its module is still there.
        if !unsafe { (gpu.plugin.unload_image)(gpu.ordinal, code.version, code.data) } {
            // AMD's plugin keeps a lock then, on which the next launch would hang.
            *entered = State::Failed;
        }
    }
}

/// Makes the device the calling thread's own. The plugin does that in a transfer, but not in a launch
/// or, before GCC 16, in a copy within the device. It runs an image's destructors as a launch.
pub fn attach(gpu: &Gpu) -> Result {
    let _entered = gpu.enter()?;
    // SAFETY: the device is open.
    let byte = *(gpu.scratch_byte).get_or_init(|| unsafe { (gpu.plugin.alloc)(gpu.ordinal, 1) });
    // SAFETY: both sides have one byte.
    let copy =
        || unsafe { (gpu.plugin.host2dev)(gpu.ordinal, byte, ptr::from_ref(&0u8).addr(), 1) };
    check(byte != 0 && copy(), "reach the device")
}
