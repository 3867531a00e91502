//! Finds a loop's directive in the source.
//!
//! GCC gives the calls that start and end a worksharing construct some line of its body.

use crate::report::Location;
use std::path::Path;

/// A larger file is not searched.
const SOURCE_LIMIT: u64 = 16 << 20;
/// How far above the line its directive may be.
const SEARCHED_LINES: usize = 200;

/// The line of the construct that `location` lies in, if the source is at hand and shows one.
pub fn worksharing_line(location: &Location) -> Option<u32> {
    let path = Path::new(location.file.as_ref()?);
    let metadata = path.metadata().ok()?;
    let is_unchanged = metadata.modified().ok()?
        <= Path::new(location.module.as_ref()?)
            .metadata()
            .ok()?
            .modified()
            .ok()?;
    if !metadata.is_file() || metadata.len() > SOURCE_LIMIT || !is_unchanged {
        return None;
    }
    let source = std::fs::read(path).ok()?;
    search(&String::from_utf8_lossy(&source), location.line?)
}

fn search(source: &str, line: u32) -> Option<u32> {
    let above: Vec<_> = source.lines().zip(1..=line).collect();
    for &(text, number) in above.iter().rev().take(SEARCHED_LINES) {
        let text = text.to_lowercase();
        let words = text.split(|it: char| !it.is_alphanumeric() && !"#!$".contains(it));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let (["#pragma", "omp", rest @ ..]
        | ["#", "pragma", "omp", rest @ ..]
        | ["!$omp" | "c$omp", rest @ ..]) = &words[..]
        else {
            continue;
        };
        match rest {
            ["for" | "do" | "sections" | "single" | "workshare", ..]
            | ["parallel", "for" | "do" | "sections", ..] => return Some(number),
            ["end", ..] => {}
            ["parallel" | "barrier", ..] => return None,
            _ if number == line => return None,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::search;

    #[test]
    fn the_search_goes_up_to_a_loop_and_no_further_than_a_region() {
        let c =
            "#pragma omp parallel\n{ f();\n # pragma omp for\nfor (;;)\n#pragma omp atomic\nx++;";
        assert_eq!(
            [2, 3, 5, 6].map(|line| search(c, line)),
            [None, Some(3), None, Some(3)]
        );
        assert_eq!(
            search("!$OMP DO\r\ndo\r\nend do\r\n!$OMP END DO", 4),
            Some(1)
        );
    }
}
