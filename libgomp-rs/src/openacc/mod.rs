//! OpenACC. `docs/openacc.md` says who serves a program, and why.
//!
//! [`delegation`] decides whether the program's own libgomp does, on a GPU. Otherwise the only
//! device is the [`host`], where a region is a plain call and data stays in place.

pub mod delegation;
pub mod environment;
pub mod host;
mod libgomp;
pub mod profiling;

/// `acc_device_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct DeviceType(i32);

impl DeviceType {
    pub const CURRENT: Self = Self(-1);
    pub const NONE: Self = Self(0);
    pub const DEFAULT: Self = Self(1);
    pub const HOST: Self = Self(2);
    pub const NOT_HOST: Self = Self(4);
    pub const NVIDIA: Self = Self(5);
    pub const RADEON: Self = Self(8);
}

/// `acc_async_sync`, which names no queue.
pub const SYNCHRONOUS: i32 = -2;
