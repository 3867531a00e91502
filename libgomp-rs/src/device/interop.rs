//! Interoperability objects. The host has no foreign runtime, so each is `omp_interop_none`.

use std::ffi::CStr;

/// `omp_interop_none`
pub const NONE: usize = 0;

// Values of `omp_interop_rc_t`.
const NO_VALUE: i32 = 1;
const EMPTY: i32 = -1;
const OUT_OF_RANGE: i32 = -2;

/// Entry `first - number` of `names`: both enumerations count downwards.
fn counting_down(names: &[&'static CStr], first: i32, number: i32) -> Option<&'static CStr> {
    let index = usize::try_from(first.checked_sub(number)?).ok()?;
    names.get(index).copied()
}

pub fn property_name(property: i32) -> Option<&'static CStr> {
    const NAMES: &[&CStr] = &[
        c"fr_id",
        c"fr_name",
        c"vendor",
        c"vendor_name",
        c"device_num",
        c"platform",
        c"device",
        c"device_context",
        c"targetsync",
    ];
    counting_down(NAMES, -1, property)
}

/// The return code of asking for the value of `property`.
pub fn query(property: i32) -> i32 {
    property_name(property).map_or(OUT_OF_RANGE, |_| EMPTY)
}

/// The texts are libgomp's, since programs print and compare them.
pub fn describe(code: i32) -> Option<&'static CStr> {
    const DESCRIPTIONS: &[&CStr] = &[
        c"no meaningful value available",
        c"successful",
        c"provided interoperability object is equal to omp_interop_none",
        c"property ID is out of range",
        c"property type is integer; use omp_get_interop_int",
        c"property type is pointer; use omp_get_interop_ptr",
        c"property type is string; use omp_get_interop_str",
    ];
    counting_down(DESCRIPTIONS, NO_VALUE, code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_end_where_the_enumerations_do() {
        assert_eq!(property_name(-9), Some(c"targetsync"));
        assert_eq!([i32::MIN, -10, -1, 0].map(query), [-2, -2, -1, -2]);
        assert_eq!([0, 2, -6].map(describe), [Some(c"successful"), None, None]);
    }
}
