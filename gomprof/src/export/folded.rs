//! Samples as folded stacks, which flame graphs are drawn from: on each line a stack's functions
//! from the outermost, then its microseconds of CPU time.

use crate::analysis;
use crate::input::Input;
use crate::job::Job;
use crate::sites::function_name;
use crate::stacks::RUNTIME_NAME;
use crate::tree::ProcessTree;
use crate::units::printable;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// Nanoseconds by stack.
type Folded = BTreeMap<String, f64>;

pub fn write(tree: &mut ProcessTree, out: impl Write) -> io::Result<()> {
    let mut folded = Folded::new();
    tree.for_each(|_, input| {
        fold(input, None, &mut folded);
        Ok(())
    })?;
    write_lines(&folded, out)
}

/// Each rank is an outermost frame.
pub fn write_job(job: &Job, out: impl Write) -> io::Result<()> {
    let mut folded = Folded::new();
    job.for_each_rank(|member, input| {
        fold(input, Some(format!("rank {}", member.rank)), &mut folded);
        io::Result::Ok(())
    })?;
    write_lines(&folded, out)
}

fn fold(input: &mut Input, root: Option<String>, folded: &mut Folded) {
    analysis::for_each_stack(input, |sites, stack, nanoseconds| {
        // The format has no way to escape its separator.
        let name = |id| printable(&function_name(sites.function(id))).replace(';', ",");
        let names = root
            .clone()
            .into_iter()
            .chain(stack.frames.iter().map(|frame| name(frame.0)));
        let names: Vec<_> = names
            .chain(stack.is_in_runtime.then(|| RUNTIME_NAME.into()))
            .collect();
        *folded.entry(names.join(";")).or_default() += nanoseconds;
    });
}

fn write_lines(folded: &Folded, mut out: impl Write) -> io::Result<()> {
    if folded.is_empty() {
        return Err(io::Error::other(
            "the trace has no samples: see the notes of `gomprof report`, or record a longer run",
        ));
    }
    let mut lines = folded.iter();
    lines.try_for_each(|(stack, nanoseconds)| writeln!(out, "{stack} {:.0}", nanoseconds / 1e3))
}
