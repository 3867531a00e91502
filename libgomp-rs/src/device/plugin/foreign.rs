//! What a plugin knows of CUDA and HIP, for `interop` objects. It does from GCC 15.
//!
//! Each function's safety contract: `object` is the address of an object of this device's.

use std::ffi::c_char;
use std::ptr;

use super::Gpu;

#[derive(Clone, Copy)]
pub enum Action {
    Init {
        wants_stream: bool,
        /// GCC's encoding of `prefer_type`, or null.
        preferences: *const c_char,
    },
    Use,
    Destroy,
}

/// The type in which a property is asked for.
#[derive(Clone, Copy)]
pub enum Property {
    Integer,
    Pointer,
    Text,
}

impl Gpu {
    /// Whether there is a foreign runtime to act on.
    pub unsafe fn interop(&self, object: usize, action: Action) -> bool {
        let (action, wants_stream, preferences) = match action {
            Action::Init {
                wants_stream,
                preferences,
            } => (0, wants_stream, preferences),
            Action::Use => (1, false, ptr::null()),
            Action::Destroy => (2, false, ptr::null()),
        };
        // It keeps no turn, since it may wait for the program's own work on the stream.
        let act = self.plugin.interop.filter(|_| self.enter().is_ok());
        // SAFETY: the module's contract.
        act.map(|act| unsafe { act(object, self.ordinal, action, wants_stream, preferences) })
            .is_some()
    }

    /// `property` is one of OpenMP's own.
    pub unsafe fn interop_value(
        &self,
        object: usize,
        (kind, property): (Property, i32),
        code: Option<&mut i32>,
    ) -> usize {
        let ask = match kind {
            Property::Integer => self.plugin.get_interop_int,
            Property::Pointer => self.plugin.get_interop_ptr,
            Property::Text => self.plugin.get_interop_str,
        };
        // SAFETY: the module's contract.
        ask.map_or(0, |ask| unsafe { ask(object, property, code) })
    }

    /// `property` is one whose type depends on the foreign runtime.
    pub unsafe fn interop_type(&self, object: usize, property: i32) -> *const c_char {
        let ask = self.plugin.get_interop_type_desc;
        // SAFETY: the module's contract.
        ask.map_or(ptr::null(), |ask| unsafe { ask(object, property) })
    }
}
