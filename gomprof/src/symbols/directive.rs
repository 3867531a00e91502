//! Finds the directive behind a loop's start or an implicit barrier.
//!
//! GCC gives those calls the line of whatever code happens to lie before them.

use crate::report::Construct;
use std::ops::RangeInclusive;
use std::path::Path;

/// A larger file is not searched.
const SOURCE_LIMIT: u64 = 16 << 20;
/// How far above a line its directive may be.
const SEARCHED_LINES: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Directive {
    Parallel,
    /// Combined with a loop or sections.
    ParallelLoop,
    Worksharing {
        waits: bool,
        is_loop: bool,
    },
    /// Also under its old name, `master`.
    Masked,
    Barrier,
    Other,
}

/// A file's OpenMP directives, by line.
pub struct Directives(Vec<(u32, Directive)>);

impl Directives {
    /// `None` if the source is not at hand.
    pub fn read(source: &str) -> Option<Self> {
        let metadata = Path::new(source).metadata().ok()?;
        let is_usable = metadata.is_file() && metadata.len() <= SOURCE_LIMIT;
        let text = is_usable.then(|| std::fs::read(source))?.ok()?;
        Some(Self::parse(&String::from_utf8_lossy(&text)))
    }

    fn parse(source: &str) -> Self {
        let mut found = Vec::new();
        let mut is_continued = false;
        for (text, number) in source.lines().zip(1..) {
            let text = text.to_lowercase();
            let words = text.split(|it: char| !it.is_alphanumeric() && !"!$".contains(it));
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            let clauses = match &words[..] {
                all if is_continued => all,
                ["pragma", "omp", rest @ ..] if text.trim_start().starts_with('#') => rest,
                ["!$omp" | "c$omp", rest @ ..] => rest,
                _ => continue,
            };
            let directive = match clauses {
                _ if is_continued => None,
                ["end" | "enddo", ..] => None,
                [
                    name @ ("for" | "do" | "workshare" | "sections" | "single" | "scope"),
                    ..,
                ] => Some(Directive::Worksharing {
                    waits: true,
                    is_loop: ["for", "do", "workshare"].contains(name),
                }),
                ["masked" | "master", ..] => Some(Directive::Masked),
                [
                    "parallel",
                    "for" | "do" | "loop" | "workshare" | "sections",
                    ..,
                ] => Some(Directive::ParallelLoop),
                ["parallel", ..] => Some(Directive::Parallel),
                ["barrier", ..] => Some(Directive::Barrier),
                _ => Some(Directive::Other),
            };
            found.extend(directive.map(|directive| (number, directive)));
            let mut earlier = found.iter_mut().rev();
            if clauses.contains(&"nowait")
                && let Some((_, Directive::Worksharing { waits, .. })) =
                    earlier.find(|(_, it)| matches!(it, Directive::Worksharing { .. }))
                && directive != Some(Directive::Other)
            {
                *waits = false;
            }
            is_continued = text.trim_end().ends_with(['\\', '&']);
        }
        Self(found)
    }

    pub fn is_barrier(&self, line: u32) -> bool {
        self.0.contains(&(line, Directive::Barrier))
    }

    /// What the directive on `line` does with the code that it applies to.
    pub fn construct_at(&self, line: u32) -> Option<Construct> {
        match self.0.iter().find(|(at, _)| *at == line)?.1 {
            Directive::ParallelLoop | Directive::Worksharing { is_loop: true, .. } => {
                Some(Construct::Loop)
            }
            Directive::Worksharing { .. } | Directive::Masked => Some(Construct::Single),
            _ => None,
        }
    }

    /// The construct that ends the region at `lines`, whose function has `count` barrier calls.
    pub fn last_in_region(&self, lines: RangeInclusive<u32>, count: usize) -> Option<Construct> {
        let within = self
            .0
            .iter()
            .filter(|(at, it)| lines.contains(at) && *it != Directive::Other);
        let waits = |it| {
            matches!(
                it,
                Directive::Barrier | Directive::Worksharing { waits: true, .. }
            )
        };
        let &(line, last) = within.clone().next_back()?;
        let has_own_barrier = waits(last) && within.filter(|it| waits(it.1)).count() <= count;
        self.construct_at(line).filter(|_| !has_own_barrier)
    }

    /// The first of the `nowait` constructs that come directly before the directive on `line`.
    pub fn first_without_barrier(&self, line: u32) -> Option<u32> {
        let above = self
            .0
            .iter()
            .rev()
            .filter(|&&(at, it)| at < line && it != Directive::Other);
        let joined = above.take_while(|(_, it)| {
            matches!(
                it,
                Directive::Worksharing { waits: false, .. } | Directive::Masked
            )
        });
        joined.last().map(|&(at, _)| at)
    }

    /// Whether `line` is a barrier that follows constructs for one thread, and no loop.
    pub fn is_barrier_after_single(&self, line: u32) -> bool {
        let is_loop = |at| self.construct_at(at) == Some(Construct::Loop);
        let first = self.first_without_barrier(line);
        self.is_barrier(line) && first.is_some_and(|first| !(first..line).any(is_loop))
    }

    /// A construct for one thread that is the last before the barrier on `line`, and has none itself.
    pub fn single_before(&self, line: u32) -> Option<Construct> {
        let first = self.first_without_barrier(line)?;
        let last = (first..line).rev().find_map(|at| self.construct_at(at));
        last.filter(|&it| it == Construct::Single)
    }

    /// The worksharing construct that `line` seems to lie in.
    pub fn around(&self, line: u32) -> Option<u32> {
        let searched = line.saturating_sub(SEARCHED_LINES)..=line;
        let mut above = self.0.iter().rev().filter(|(at, _)| searched.contains(at));
        let &(at, nearest) = above
            .find(|&&(at, it)| !matches!(it, Directive::Other | Directive::Masked) || at == line)?;
        matches!(
            nearest,
            Directive::Worksharing { .. } | Directive::ParallelLoop
        )
        .then_some(at)
    }

    /// The construct behind one of the `count` barrier calls of the function at `lines`, if the
    /// source has as many. GCC leaves out a last one that the region's own barrier follows.
    pub fn of_barrier(&self, lines: RangeInclusive<u32>, nth: usize, count: usize) -> Option<u32> {
        let mut barriers = Vec::new();
        for &(at, directive) in self.0.iter().filter(|(at, _)| lines.contains(at)) {
            match directive {
                Directive::Parallel | Directive::ParallelLoop if at > *lines.start() => {
                    return None;
                }
                Directive::Barrier | Directive::Worksharing { waits: true, .. } => {
                    barriers.push(at)
                }
                _ => {}
            }
        }
        let is_match = (count..=count + 1).contains(&barriers.len());
        barriers.get(nth).copied().filter(|_| is_match)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_goes_up_to_a_loop_and_no_further_than_a_region() {
        let c =
            "#pragma omp parallel\n{ f();\n # pragma omp for\nfor (;;)\n#pragma omp atomic\nx++;";
        let found = [2, 3, 5, 6].map(|line| Directives::parse(c).around(line));
        assert_eq!(found, [None, Some(3), None, Some(3)]);
    }

    #[test]
    fn constructs_without_a_barrier_belong_to_the_next() {
        let lines = [
            "parallel",
            "for",
            "for nowait",
            "atomic",
            "masked",
            "for",
            "single",
        ];
        let directives = Directives::parse(&lines.map(|it| format!("#pragma omp {it}\n")).concat());
        let firsts = [2, 6, 7].map(|line| directives.first_without_barrier(line));
        assert_eq!(firsts, [None, Some(3), None]);
        assert_eq!(directives.last_in_region(1..=6, 1), Some(Construct::Loop));
        assert_eq!(directives.last_in_region(1..=6, 2), None);
        assert_eq!(directives.last_in_region(1..=7, 2), Some(Construct::Single));
    }

    #[test]
    fn a_barrier_after_master_is_no_loops() {
        let lines = [
            "parallel",
            "master",
            "barrier",
            "for nowait",
            "master",
            "barrier",
            "barrier",
        ];
        let directives = Directives::parse(&lines.map(|it| format!("#pragma omp {it}\n")).concat());
        let found = [3, 6, 7].map(|line| directives.is_barrier_after_single(line));
        assert_eq!(found, [true, false, false]);
        let found = [6, 7].map(|line| directives.single_before(line));
        assert_eq!(found, [Some(Construct::Single), None]);
    }

    #[test]
    fn barriers_are_counted_without_nowait() {
        let c = "#pragma omp for \\\n nowait\n#pragma omp single\n#pragma omp barrier";
        let fortran = "!$OMP DO\r\n!$OMP END DO NOWAIT\r\n!$omp do\n!$omp barrier\n!$omp end do";
        for directives in [c, fortran].map(Directives::parse) {
            assert_eq!(directives.of_barrier(1..=5, 0, 2), Some(3));
            assert_eq!(directives.of_barrier(1..=5, 0, 3), None);
        }
    }
}
