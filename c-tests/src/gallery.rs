//! The programs that the profiler's tests and benchmarks share.

use std::fs;

use crate::{Program, Run, Runtime, Source, workspace_root};

/// A program of `programs/gallery`, which is named after the finding that it must get.
pub struct GalleryProgram {
    program: Program,
    pub planted_line: usize,
}

impl GalleryProgram {
    pub fn build(kind: &str) -> Self {
        let path = workspace_root().join(format!("c-tests/programs/gallery/{kind}.c"));
        let text = fs::read_to_string(&path).expect("a program of the gallery");
        let planted = text.lines().position(|line| line.contains("/* planted"));
        Self {
            program: Source::new(path).build(),
            planted_line: planted.expect("a planted line") + 1,
        }
    }

    pub fn run(&self, repaired: bool) -> Run {
        let run = self.program.on(Runtime::Steal);
        run.env("OTHER_RUNTIME", Runtime::Libgomp.path())
            .args(repaired.then_some("repaired"))
    }
}

/// One of the ten task programs of `bots-harness`.
pub fn bots_program(name: &str) -> Program {
    let programs = workspace_root().join("bots-harness/programs");
    Source::new(programs.join(format!("suite/{name}.c")))
        .with(programs.join("support/bench.c"))
        .flags(["-I".into(), programs.join("support")])
        .build()
}
