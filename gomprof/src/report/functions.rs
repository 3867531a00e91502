//! What samples say of the program's functions, and what the kernel counted.

use serde::Serialize;

/// The CPU time that samples stand for, from the start of the process to its end.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Samples {
    /// That of all [`Function::self_seconds`].
    pub seconds: f64,
    /// The part of that which came before the first OpenMP call.
    pub start_up_seconds: f64,
    /// Not among those: in the runtime, where most is spinning in a wait.
    pub runtime_seconds: f64,
    /// In the runtime or in copying tasks' data, while the events say work: what is folded.
    #[serde(skip)]
    pub overhead_in_work_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Function {
    /// For one that has no symbol, its module and offset.
    pub name: String,
    pub file: Option<String>,
    /// The line on which it spends most, with what that calls.
    pub line: Option<u32>,
    pub module: Option<String>,
    /// For one that has no symbol, the nearest that has and that most of its time came through.
    pub called_from: Option<String>,
    pub self_seconds: f64,
    /// With what it calls, and what the regions that it opens run.
    pub total_seconds: f64,
    /// Other threads' idle time while its own code ran, and while it was on the stack.
    pub idle_caused_seconds: f64,
    pub total_idle_caused_seconds: f64,
    /// In the order of the source.
    pub lines: Vec<LineTime>,
}

impl Function {
    /// `None` for compiled code, which is in a module.
    pub fn python_file(&self) -> Option<&str> {
        self.file.as_deref().filter(|_| self.module.is_none())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LineTime {
    pub line: u32,
    pub self_seconds: f64,
    pub total_seconds: f64,
}

/// A part of a site's samples.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SiteFunction {
    /// An index into [`Report::functions`](super::Report::functions).
    pub function: usize,
    /// Where it spends most for this site.
    pub line: Option<u32>,
    /// With its calls into the C library.
    pub share: f64,
}

/// What the kernel did for threads, and to them.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct KernelUse {
    /// In system calls and faults, outside the runtime's waits.
    pub seconds: f64,
    pub page_faults: u64,
    /// Ready to run, but waiting for a CPU.
    pub runnable_seconds: f64,
    /// Asleep in the program's own code, as for I/O. It is a lower bound.
    pub blocked_seconds: f64,
}
