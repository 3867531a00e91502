//! The callbacks that the tool has registered.

use super::records::{Data, Dependence, Frame};
use crate::settings::Clients;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Calls the tool, if it has registered that callback. Only then are the arguments evaluated.
///
/// A tool keeps data for each thread, which to ThreadSanitizer would race between tasks, and takes
/// locks, which would order them.
macro_rules! dispatch {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::ompt::callbacks::$name().map(|callback| {
            host_process::sanitizer::unseen(|| callback($($argument),*))
        })
    };
}

/// By `ompt_callbacks_t`, and 0 if there is none.
static REGISTERED: [AtomicUsize; 38] = [const { AtomicUsize::new(0) }; 38];

macro_rules! callbacks {
    ($($(#[$attribute:meta])* $name:ident = $number:literal: fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        $($(#[$attribute])* pub fn $name() -> Option<extern "C" fn($($argument),*) $(-> $result)?> {
            // SAFETY: OpenMP requires the tool to register a function of this type, or null.
            unsafe { std::mem::transmute(REGISTERED[$number].load(Acquire)) }
        })*

        const NAMES: &[(usize, &str)] = &[$(($number, stringify!($name))),*];
    };
}

/// `codeptr_ra`
type Caller = usize;
type Slot<'a> = Option<&'a Data>;

callbacks! {
    thread_begin = 1: fn(u32, &Data);
    thread_end = 2: fn(&Data);
    parallel_begin = 3: fn(&Data, &Frame, &Data, u32, u32, Caller);
    parallel_end = 4: fn(&Data, &Data, u32, Caller);
    task_create = 5: fn(&Data, &Frame, &Data, u32, c_int, Caller);
    task_schedule = 6: fn(&Data, u32, Slot);
    implicit_task = 7: fn(u32, Slot, &Data, u32, u32, u32);
    target = 8: fn(u32, u32, c_int, Slot, u64, Caller);
    target_data_op = 9: fn(u64, u64, u32, usize, c_int, usize, c_int, usize, Caller);
    target_submit = 10: fn(u64, u64, u32);
    control_tool = 11: fn(u64, u64, usize, Caller) -> c_int;
    device_initialize = 12: fn(c_int, *const c_char, usize, usize, *const c_char);
    device_finalize = 13: fn(c_int);
    device_load = 14: fn(c_int, *const c_char, i64, usize, usize, usize, usize, u64);
    device_unload = 15: fn(c_int, u64);
    sync_region_wait = 16: fn(u32, u32, Slot, &Data, Caller);
    mutex_released = 17: fn(u32, usize, Caller);
    dependences = 18: fn(&Data, *const Dependence, c_int);
    task_dependence = 19: fn(&Data, &Data);
    work = 20: fn(u32, u32, &Data, &Data, u64, Caller);
    masked = 21: fn(u32, &Data, &Data, Caller);
    target_map = 22: fn(u64, u32, *const usize, *const usize, *const usize, *const u32, Caller);
    sync_region = 23: fn(u32, u32, Slot, &Data, Caller);
    lock_init = 24: fn(u32, u32, u32, usize, Caller);
    lock_destroy = 25: fn(u32, usize, Caller);
    mutex_acquire = 26: fn(u32, u32, u32, usize, Caller);
    mutex_acquired = 27: fn(u32, usize, Caller);
    nest_lock = 28: fn(u32, usize, Caller);
    flush = 29: fn(&Data, Caller);
    cancel = 30: fn(&Data, u32, Caller);
    reduction = 31: fn(u32, u32, &Data, &Data, Caller);
    dispatch = 32: fn(&Data, &Data, u32, usize);
    target_emi = 33: fn(u32, u32, c_int, Slot, Slot, &Data, Caller);
    target_data_op_emi = 34: fn(u32, Slot, Slot, &Data, u32, usize, c_int, usize, c_int, usize, Caller);
    target_submit_emi = 35: fn(u32, Slot, &Data, u32);
    target_map_emi = 36: fn(Slot, u32, *const usize, *const usize, *const usize, *const u32, Caller);
    error = 37: fn(u32, *const c_char, usize, Caller);
}

// `ompt_set_result_t`
const ERROR: c_int = 0;
const IMPOSSIBLE: c_int = 2;
const SOMETIMES: c_int = 3;
const SOMETIMES_PAIRED: c_int = 4;
const ALWAYS: c_int = 5;

/// How often an event is told, given the compilers that built the modules so far.
fn how_often(name: &str, clients: Clients) -> c_int {
    match name {
        "masked" | "reduction" if clients.libgomp && Clients::has_gccs_calls_for_tools() => {
            SOMETIMES_PAIRED
        }
        // Otherwise GCC makes no call for these.
        "masked" | "reduction" | "flush" if clients.libgomp && !clients.libomp => IMPOSSIBLE,
        "flush" if clients.libgomp => SOMETIMES,
        // Nor for a static loop.
        "masked" | "work" if clients.libgomp => SOMETIMES_PAIRED,
        // Clang makes none for the chunks of one, or around a merge that is atomic.
        "dispatch" => SOMETIMES,
        "reduction" => SOMETIMES_PAIRED,
        // LLVM's offloading library has no such event.
        "target_map" | "target_map_emi" if clients.libomp => SOMETIMES,
        _ => ALWAYS,
    }
}

pub extern "C" fn set(event: u32, callback: usize) -> c_int {
    let found = NAMES.iter().find(|it| it.0 == event as usize);
    found.map_or(ERROR, |&(number, name)| {
        REGISTERED[number].store(callback, Release);
        how_often(name, Clients::by_calls())
    })
}

pub extern "C" fn get(event: u32, callback: Option<&mut usize>) -> c_int {
    let registered = REGISTERED.get(event as usize);
    let registered = registered.map_or(0, |it| it.load(Acquire));
    if let Some(callback) = callback.filter(|_| registered != 0) {
        *callback = registered;
    }
    (registered != 0).into()
}

/// `name` is that in `ompt_callbacks_t`.
pub fn named(name: &CStr) -> Option<usize> {
    let name = name.to_str().ok()?.strip_prefix("ompt_callback_")?;
    let &(number, _) = NAMES.iter().find(|it| it.1 == name)?;
    Some(REGISTERED[number].load(Acquire))
}

pub fn clear() {
    REGISTERED.iter().for_each(|it| it.store(0, Release));
}
