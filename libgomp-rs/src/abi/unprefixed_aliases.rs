//! The profiler's unprefixed aliases, such as `get_event_id`, which other libraries may use too.
//!
//! A preloaded library's definition wins over theirs. So each alias first looks for the
//! function that its caller would have reached without this library, and jumps to that with all
//! of its arguments, whatever they are.

use crate::own_code;
use crate::thread;
use host_process::modules::{find_global, find_near};
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const CALLERS_REMEMBERED: usize = 16;

pub struct Name {
    text: &'static CStr,
    own: *const (),
    /// Return addresses for which the search found no other function.
    own_callers: [AtomicUsize; CALLERS_REMEMBERED],
}

// SAFETY: `own` is the address of code.
unsafe impl Sync for Name {}

impl Name {
    pub const fn new(text_with_nul: &'static str, own: *const ()) -> Self {
        let Ok(text) = CStr::from_bytes_with_nul(text_with_nul.as_bytes()) else {
            panic!("the name must end with its only nul");
        };
        let own_callers = [const { AtomicUsize::new(0) }; CALLERS_REMEMBERED];
        Self {
            text,
            own,
            own_callers,
        }
    }
}

/// Exports `$name` under its own name, to be used only if there is no other of that name.
macro_rules! export_unprefixed_alias {
    ($name:ident) => {
        mod $name {
            use $crate::abi::unprefixed_aliases::{Name, forward};

            static NAME: Name = Name::new(concat!(stringify!($name), "\0"), super::$name as _);

            export!(only_with_caller stringify!($name), "GOMP_RS_1.0", entry);
            #[unsafe(naked)]
            extern "C" fn entry() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!("lea r11, [rip + {}]", "jmp {}", sym NAME, sym forward);
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!("adrp x9, {0}", "add x9, x9, :lo12:{0}", "b {1}", sym NAME, sym forward);
            }
        }
    };
}

define_forward!(pub forward, resolve);

extern "C" fn resolve(name: &Name) -> *const () {
    let caller = thread::caller();
    let remembered = &name.own_callers[caller % CALLERS_REMEMBERED];
    if remembered.load(Relaxed) != caller {
        if let Some(other) = find_other(name, caller) {
            return other.cast();
        }
        remembered.store(caller, Relaxed);
    }
    name.own
}

/// Looks among the libraries that all can see, and then among the caller's own, as a plug-in has.
fn find_other(name: &Name, caller: usize) -> Option<*const c_void> {
    let is_other = |found: &*const c_void| !own_code::has(found.addr());
    find_global(name.text).or_else(|| find_near(caller, name.text).filter(is_other))
}
