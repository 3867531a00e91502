//! `gomprof` on traces that are built by hand, so that every expected figure is exact.

mod breakdown;
mod commands;
mod cost;
mod devices;
mod findings;
mod gallery;
mod kernel;
mod limit;
mod made_up;
mod past_limit;
mod processes;
mod random;
mod recorded;
mod script;
mod sites;
mod span;
mod teams;
mod verdict;
mod window;

use serde_json::Value;

/// The number at a JSON pointer.
#[track_caller]
fn number(value: &Value, pointer: &str) -> f64 {
    let found = value.pointer(pointer).and_then(Value::as_f64);
    found.unwrap_or_else(|| panic!("no number at {pointer} in {value}"))
}

/// Each figure must be within a thousandth, which leaves room for the model's scheduling costs.
#[track_caller]
fn assert_figures(value: &Value, expected: &[(&str, f64)]) {
    for &(pointer, expected) in expected {
        let found = number(value, pointer);
        let is_near = (found - expected).abs() <= expected.abs() * 1e-3 + 1e-9;
        assert!(is_near, "{pointer} is {found}, not {expected}");
    }
}

#[track_caller]
fn site<'a>(report: &'a Value, kind: &str, address: u64) -> &'a Value {
    let mut sites = report["sites"].as_array().into_iter().flatten();
    let site = sites.find(|site| site["kind"] == kind && site["offset"] == address);
    site.unwrap_or_else(|| panic!("no {kind} at {address}: {}", report["sites"]))
}
