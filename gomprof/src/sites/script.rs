//! Charges a construct to the line of Python, and the span, that it was reached from.

use super::callers::is_at_hand;
use super::label::without_outlining;
use crate::report::{Location, SiteKind};
use crate::stacks::Stacks;
use crate::symbols::{Symbols, users_frame};
use instr::stacks::Scripted;

#[derive(Clone, Default)]
pub struct Script {
    /// The user's innermost line or, if there is none, a library's.
    line: Option<Location>,
    span: Option<String>,
}

impl Script {
    /// Takes the lines and the span out of `calls`, which begin with the innermost.
    pub fn take(calls: &mut Vec<u64>, stacks: &mut Stacks, symbols: &mut Symbols) -> Self {
        let (mut lines, mut span) = (Vec::new(), None);
        for call in calls.extract_if(.., |it| Scripted::at(*it).is_some()) {
            let frame = stacks.frames(symbols, call).first().copied();
            let at = frame.map(|it| stacks.location(it)).unwrap_or_default();
            match Scripted::at(call) {
                Some(Scripted::Span(_)) => span = at.function,
                _ => lines.extend(at.is_python().then_some(at)),
            }
        }
        lines.reverse();
        let chosen = users_frame(lines.iter()).or(lines.len().checked_sub(1));
        let line = chosen.map(|at| lines.swap_remove(at));
        Self { line, span }
    }

    /// A construct whose source is at hand stays the site. Any other is a library's, and so is
    /// known by the line.
    pub fn apply(&self, kind: SiteKind, mut at: Location) -> Location {
        let Some(line) = self.line.clone() else {
            return at;
        };
        let span = self.span.clone();
        if is_at_hand(&at) {
            let caller = Some(line.into());
            return Location { caller, span, ..at };
        }
        // One function's constructs would have the same label, and so are one site.
        if let Some(function) = &at.function {
            at = Location {
                function: Some(without_outlining(function).into()),
                file: at.file,
                module: at.module,
                construct: at.construct,
                ..Location::default()
            };
        }
        Location {
            // An MPI call keeps its name.
            function: (if kind == SiteKind::Mpi { &at } else { &line })
                .function
                .clone(),
            construct: at.construct,
            wrapper: Some(at.into()),
            span,
            ..line
        }
    }
}
