//! OpenMP 6.1's teams and leagues of several dimensions. Here, as in libgomp, they have one.

use super::{icvs, position};
use crate::device;
use crate::thread::Thread;

/// Exports a routine that gives `first` for dimension 0, and `others` for the rest.
macro_rules! export_by_dimension {
    ($name:literal, $function:ident, $first:path, $others:literal) => {
        export!($name, "OMP_6.1", $function);
        extern "C" fn $function(dimension: i32) -> i32 {
            if dimension == 0 { $first() } else { $others }
        }
    };
}

export_by_dimension!(
    "omp_get_thread_num_dim",
    thread_num,
    position::thread_num,
    0
);
export_by_dimension!(
    "omp_get_num_threads_dim",
    num_threads,
    position::num_threads,
    1
);
export_by_dimension!("omp_get_team_num_dim", team_num, position::team_num, 0);
export_by_dimension!("omp_get_num_teams_dim", num_teams, position::num_teams, 1);
export_by_dimension!(
    "omp_get_thread_limit_dim",
    thread_limit,
    icvs::thread_limit,
    1
);

export_query!("omp_get_supported_active_team_dims", "OMP_6.1", dimensions);
export_query!(
    "omp_get_supported_active_league_dims",
    "OMP_6.1",
    dimensions
);
extern "C" fn dimensions() -> i32 {
    1
}

export!("omp_get_supported_teams_dim", "OMP_6.1", upper_bound);
export!("omp_get_supported_threads_dim", "OMP_6.1", upper_bound);
/// A launch gets no more than its device has, whatever it asks for.
extern "C" fn upper_bound(device: i32, dimension: i32) -> i32 {
    match device::is_host(device, Thread::current().icvs().default_device) {
        None => -1,
        Some(_) if dimension == 0 => i32::MAX,
        Some(_) => 1,
    }
}
