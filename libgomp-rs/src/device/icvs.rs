//! The control variables that a GPU's code keeps for itself.

use super::driver::{Command, Queue, Result};
use super::item::Limits;
use crate::settings;

/// As GCC's device library lays them out. GCC 12's has only the first.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DeviceIcvs {
    device_num: i32,
    default_device: i32,
    teams: i32,
    teams_thread_limit: i32,
}

impl DeviceIcvs {
    pub const SIZE: usize = size_of::<Self>();

    pub fn initial(device_num: i32) -> Self {
        let value = |name| settings::for_device(name, device_num).map_or(0, u32::cast_signed);
        Self {
            device_num,
            default_device: value("OMP_DEFAULT_DEVICE"),
            teams: value("OMP_NUM_TEAMS"),
            teams_thread_limit: value("OMP_TEAMS_THREAD_LIMIT"),
        }
    }

    /// The limits to launch with. A missing clause follows the variables at `address`, which an
    /// earlier region may have set.
    pub fn complete(
        limits: Limits,
        address: Option<usize>,
        queue: &mut dyn Queue,
    ) -> Result<Limits> {
        if limits.teams == Limits::NO_TEAMS {
            return Ok(Limits { teams: 1, ..limits });
        }
        let Some(device) = address.filter(|_| limits.teams == 0 || limits.threads == 0) else {
            return Ok(limits);
        };
        let mut icvs = Self::default();
        let host = &raw mut icvs as usize;
        // SAFETY: both sides have that size, and the copy is waited for.
        unsafe { queue.submit(Command::Download { host, device }, Self::SIZE)? };
        queue.wait()?;
        let or = |clause, variable| if clause == 0 { variable } else { clause };
        Ok(Limits {
            teams: or(limits.teams, icvs.teams),
            threads: or(limits.threads, icvs.teams_thread_limit),
        })
    }
}
