//! Runs OpenMP programs on gomp-rs, and tells from their traces why they do not scale.
//!
//! Imports run one way: `cli → text, view, export → analysis, job → events → input → sites → symbols`,
//! and all of them use `report`. `cli` alone uses `install`.

#![cfg_attr(fuzzing, no_main)]

mod analysis;
mod calibrate;
mod cli;
mod events;
mod export;
#[cfg(test)]
mod fuzz;
mod input;
mod install;
mod job;
mod relay;
mod report;
mod sites;
mod symbols;
mod text;
mod units;
mod view;

use clap::Parser;
use std::process::ExitCode;

/// A sanitizer that is preloaded for the user's program is in this process too. It would report the
/// symbol tables, which are never freed, and replace the program's exit status.
#[unsafe(no_mangle)]
extern "C" fn __lsan_is_turned_off() -> std::ffi::c_int {
    1
}

fn main() -> ExitCode {
    cli::Cli::parse().run().unwrap_or_else(|error| {
        cli::say(format!("{error:#}"));
        ExitCode::from(2)
    })
}
