//! Runs OpenMP programs on gomp-rs, and tells from their traces why they do not scale.
//!
//! Imports run one way. A module uses only those in the rows below its own.
//!
//! | modules | job |
//! |---|---|
//! | `cli` | the commands and their arguments |
//! | `view` | renders for the browser |
//! | `text`, `export` | render for the terminal and for other tools |
//! | `install`, `calibrate`, `tune` | the commands that make no report of a trace |
//! | `analysis`, `job` | make the report of a run, and of an MPI job; each has its `findings` |
//! | `events` | the pass over a trace's records, which listens to `instr::time` |
//! | `tree` | the traces of all the processes of a run |
//! | `input`, `siblings` | an open trace, with its sites; the other processes on its CPUs |
//! | `sites` | numbers and names the places in a program |
//! | `stacks` | turns call stacks into functions and lines |
//! | `symbols` | finds an address's function and line |
//! | `report`, `units`, `relay` | what is rendered; numbers as text; a channel in batches |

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
mod siblings;
mod sites;
mod stacks;
mod symbols;
mod text;
mod tree;
mod tune;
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
