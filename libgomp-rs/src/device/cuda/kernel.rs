//! A kernel, and the size of each of its launches.

use std::ffi::c_int;
use std::sync::Arc;

use super::Gpu;
use super::admission::{Admission, Shape};
use super::api::{self, Handle, ask, call};
use crate::device::driver::Result;
use crate::device::item::Limits;

/// GCC runs each OpenMP thread on a warp, and its `simd` lanes on the warp's threads.
pub const WARP_SIZE: u32 = 32;
/// The length of the device library's tables.
const MAX_WARPS: u32 = 32;
const DEFAULT_WARPS: u32 = 8;

pub struct Kernel {
    pub function: Handle,
    pub admission: Arc<Admission>,
    /// Where its image has the whole of the device's control variables, if it does.
    pub icvs: Option<usize>,
    pub shared_bytes: u32,
    max_warps: u32,
    /// How many warps fit on one multiprocessor at once, going by their registers.
    resident_warps: u32,
    multiprocessors: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Grid {
    pub teams: u32,
    pub warps: u32,
    pub shape: Shape,
}

impl Kernel {
    pub fn new(gpu: &Gpu, function: Handle, admission: Arc<Admission>) -> Result<Self> {
        // SAFETY: the call writes one integer.
        let attribute = |which| unsafe { ask!(gpu.api, cuFuncGetAttribute(which, function)) };
        let threads = c_int::cast_unsigned(attribute(api::FUNCTION_MAX_THREADS)?);
        let registers = c_int::cast_unsigned(attribute(api::FUNCTION_REGISTERS)?).max(1);
        Ok(Self {
            function,
            admission,
            icvs: None,
            shared_bytes: 0,
            max_warps: (threads / WARP_SIZE).clamp(1, MAX_WARPS),
            resident_warps: gpu.registers_per_multiprocessor / (registers * WARP_SIZE),
            multiprocessors: gpu.multiprocessors,
        })
    }

    /// Each block needs stacks, so there are no more than can run at once. The device library
    /// deals further teams out among them.
    pub fn grid(&self, limits: Limits) -> Grid {
        let asked = |limit: i32| u32::try_from(limit).ok().filter(|&it| it > 0);
        let warps = (asked(limits.threads).unwrap_or(DEFAULT_WARPS)).min(self.max_warps);
        let most = (self.resident_warps / warps).max(1) * self.multiprocessors;
        let teams = asked(limits.teams).map_or(most, |teams| teams.min(most));
        let is_known = limits.teams == 0 || asked(limits.teams) == Some(teams);
        Grid {
            teams,
            warps,
            shape: is_known.then_some((teams, warps)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_follows_the_clauses_within_the_limits_of_the_device() {
        let kernel = Kernel {
            function: Handle::default(),
            admission: Arc::default(),
            icvs: None,
            shared_bytes: 0,
            max_warps: 16,
            resident_warps: 32,
            multiprocessors: 10,
        };
        let grid = |teams, threads| {
            let grid = kernel.grid(Limits { teams, threads });
            (grid.teams, grid.warps, grid.shape.is_some())
        };
        assert_eq!(grid(0, 0), (40, 8, true));
        assert_eq!(grid(1, 99), (1, 16, true));
        assert_eq!(grid(20, 16), (20, 16, true));
        assert_eq!(grid(21, 16), (20, 16, false));
        assert_eq!(grid(-1, -1), (40, 8, false));
    }
}
