//! The list of events, which is written as the trace streams by.

use crate::events::try_for_each_event;
use crate::input::Input;
use crate::report::seconds;
use crate::tree::ProcessTree;
use crate::units::printable;
use std::io::{self, Write};

pub fn write_run(tree: &mut ProcessTree, out: &mut impl Write) -> io::Result<()> {
    let has_several = tree.has_several();
    tree.for_each(|member, input| {
        if has_several {
            writeln!(out, "Process {}", member.process.pid)?;
        }
        write(input, member.lanes.start, out)
    })
}

/// Threads are numbered from `first_lane`.
pub fn write(input: &mut Input, first_lane: usize, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "{:<17} {:>6} {:>16} {:>16} {:>14} {:>14} {:>14} {:>14}  site",
        "type", "thread", "task", "parent", "start", "end", "elapsed", "exclusive"
    )?;
    let window = input.window.clone().unwrap_or(0..u64::MAX);
    try_for_each_event(input, |sites, event| {
        if event.end < window.start || event.start > window.end {
            return Ok(());
        }
        writeln!(
            out,
            "{:<17} {:>6} {:>16} {:>16} {:>14.9} {:>14.9} {:>14.9} {:>14.9}  {}",
            event.kind.name(),
            first_lane + event.lane,
            event.task,
            event.parent,
            seconds(event.start),
            seconds(event.end),
            seconds(event.elapsed()),
            seconds(event.exclusive),
            printable(sites.name(event.site)),
        )
    })
}
