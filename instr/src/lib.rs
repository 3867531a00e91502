//! Events, their recording and the trace format.
//!
//! A runtime writes records to a [`Lane`] per thread, and the [`recorder`] moves them to a file.
//! [`Trace`] reads that file, and [`Writer`] builds one by hand. `docs/trace-format.md` describes
//! the bytes, and [`time`] says what the time between records counts as.

#![cfg_attr(fuzzing, no_main)]

pub mod aggregator;
pub mod calibration;
pub mod clock;
mod encoder;
pub mod event;
mod format;
#[cfg(test)]
mod fuzz;
mod journal;
mod launch;
mod naming;
mod origin;
mod position;
pub mod python;
mod reader;
pub mod recorder;
mod ring;
mod run;
pub mod time;
pub mod unwind;
mod word;
mod writer;

pub use format::cost::Cost;
pub use format::figures::{Figure, SiteFigure};
pub use format::holds::Hold;
pub use format::metadata::{Detail, End, LaneInfo, Module, Process};
pub use format::resources::Resources;
pub use format::stacks;
pub use format::totals::{LaneRow, Period, Serial, SiteRow, Sum, Totals};
pub use launch::Launch;
pub use naming::without_pid;
pub use origin::Origin;
pub use position::Position;
pub use reader::{Error, Notice, Record, Records, Trace, copy_finished, is_trace};
pub use recorder::lane::Lane;
pub use run::{Member, Run, settle};
pub use writer::{Writer, append_attachment};
