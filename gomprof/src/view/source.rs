//! The source lines that a page shows.

use crate::report::Site;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::time::SystemTime;

/// Around a site. `viewer/src/sites.js` shows as many.
const LINES_BEFORE: u32 = 4;
const LINES_AFTER: u32 = 8;
const LONGEST_LINE: usize = 200;
const LARGEST_FILE: u64 = 32 << 20;

/// A file, and some of its lines.
pub type Wanted<'a> = (&'a str, RangeInclusive<u32>);
/// By file.
pub type Sources = BTreeMap<String, Excerpt>;

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    /// By number.
    lines: BTreeMap<u32, String>,
    /// The file was written after the run began, so its lines may have moved.
    is_newer: bool,
}

pub fn around_sites(sites: &[Site]) -> impl Iterator<Item = Wanted<'_>> {
    sites.iter().filter_map(|site| {
        let (file, line) = site.location.file.as_deref().zip(site.location.line)?;
        let first = site.location.first_line.unwrap_or(line);
        Some((
            file,
            first.saturating_sub(LINES_BEFORE)..=line.saturating_add(LINES_AFTER),
        ))
    })
}

/// Files that cannot be read, and lines that they lack, are left out.
pub fn excerpts<'a>(wanted: impl Iterator<Item = Wanted<'a>>, run_start: SystemTime) -> Sources {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    wanted.for_each(|(file, lines)| by_file.entry(file).or_default().push(lines));
    let excerpt = |(file, ranges): (&str, Vec<RangeInclusive<u32>>)| {
        let (text, modified) = read(file)?;
        let all: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
        let within =
            |it: RangeInclusive<u32>| 1.max(*it.start())..=(all.len() as u32).min(*it.end());
        let numbers = ranges.into_iter().flat_map(within);
        let excerpt = Excerpt {
            lines: (numbers.map(|line| (line, shorten(all[line as usize - 1])))).collect(),
            is_newer: modified > run_start,
        };
        Some((file.into(), excerpt))
    };
    by_file.into_iter().filter_map(excerpt).collect()
}

fn read(file: &str) -> Option<(String, SystemTime)> {
    let metadata = fs::metadata(file).ok()?;
    (metadata.is_file() && metadata.len() <= LARGEST_FILE).then_some(())?;
    let text = String::from_utf8_lossy(&fs::read(file).ok()?).into_owned();
    Some((text, metadata.modified().ok()?))
}

fn shorten(line: &str) -> String {
    match line.char_indices().nth(LONGEST_LINE) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    fn excerpt(file: &Path, lines: RangeInclusive<u32>, run_start: SystemTime) -> Option<Excerpt> {
        let file = file.to_str().unwrap();
        excerpts([(file, lines)].into_iter(), run_start).remove(file)
    }

    #[test]
    fn files_from_other_systems_and_long_lines_are_shown_tidily() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let long = "é".repeat(LONGEST_LINE + 1);
        let text = [b"\xef\xbb\xbfone\r\ncaf\xe9\r\n", long.as_bytes()].concat();
        fs::write(&file, text).unwrap();
        let found = excerpt(file.path(), 0..=9, SystemTime::UNIX_EPOCH).unwrap();
        let cut = "é".repeat(LONGEST_LINE) + "…";
        let lines = [(1, "one"), (2, "caf\u{fffd}"), (3, &cut)];
        assert_eq!(found.lines, lines.map(|(at, it)| (at, it.into())).into());
        assert!(found.is_newer);
    }

    #[test]
    fn a_missing_file_or_line_has_no_excerpt() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("one.c");
        fs::write(&file, "one\n").unwrap();
        let absent = dir.path().join("absent.c");
        for path in [&*absent, dir.path()] {
            assert_eq!(excerpt(path, 1..=1, SystemTime::now()), None);
        }
        let past_the_end = excerpt(&file, 2..=u32::MAX, SystemTime::now());
        assert!(past_the_end.unwrap().lines.is_empty());
    }
}
