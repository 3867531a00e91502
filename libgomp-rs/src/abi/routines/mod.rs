//! The `omp_*` routines, apart from those for locks and devices, and the entry points
//! of the `allocate` and `error` directives.
//!
//! gfortran appends `_` to a routine's name and passes its arguments by reference. The `_8_`
//! spelling takes 8-byte integers and logicals, as under `-fdefault-integer-8`.

/// Exports a routine that takes no argument, which C and Fortran call alike.
macro_rules! export_query {
    ($name:literal, $version:literal, $function:ident) => {
        export!($name, $version, $function);
        export!(concat!($name, "_"), $version, $function);
    };
}

/// Exports a routine that takes one `int`, with its two Fortran spellings.
macro_rules! export_with_int {
    ($name:literal, $version:literal, $function:ident $(-> $result:ty)?) => {
        export!($name, $version, $function);

        mod $function {
            export!(concat!($name, "_"), $version, narrow);
            extern "C" fn narrow(value: &i32) $(-> $result)? {
                super::$function(*value)
            }

            export!(concat!($name, "_8_"), $version, wide);
            extern "C" fn wide(value: &i64) $(-> $result)? {
                super::$function($crate::abi::routines::saturate(*value))
            }
        }
    };
}

pub mod affinity;
pub mod allocators;
mod dimensions;
pub mod environment;
mod error_directive;
mod events;
pub mod icvs;
pub mod position;
pub mod text;

/// The `int` nearest to a Fortran `integer(8)`. A true `logical(8)` stays true.
fn saturate(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}
