//! The source lines around each site.

use crate::report::{Site, SiteId};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 8;
const LONGEST_LINE: usize = 200;
const LARGEST_FILE: u64 = 32 << 20;

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    first_line: usize,
    lines: Vec<String>,
    /// The file was written after the run began, so its lines may have moved.
    is_newer: bool,
}

/// Sites whose file cannot be read, or lacks their line, get none.
pub fn excerpts(sites: &[Site], run_start: SystemTime) -> BTreeMap<SiteId, Excerpt> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for site in sites {
        if let (Some(file), Some(line)) = (&site.location.file, site.location.line) {
            let of_file = by_file.entry(file).or_default();
            of_file.push((site.id, line as usize));
        }
    }
    let mut found = BTreeMap::new();
    for (file, sites) in by_file {
        let Some((text, modified)) = read(file) else {
            continue;
        };
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
        for (site, line) in sites {
            if (1..=lines.len()).contains(&line) {
                found.insert(site, around(&lines, line, modified > run_start));
            }
        }
    }
    found
}

fn read(file: &str) -> Option<(String, SystemTime)> {
    let metadata = fs::metadata(file).ok()?;
    (metadata.is_file() && metadata.len() <= LARGEST_FILE).then_some(())?;
    let text = String::from_utf8_lossy(&fs::read(file).ok()?).into_owned();
    Some((text, metadata.modified().ok()?))
}

fn around(lines: &[&str], line: usize, is_newer: bool) -> Excerpt {
    let first_line = line.saturating_sub(LINES_BEFORE).max(1);
    let shorten = |line: &&str| match line.char_indices().nth(LONGEST_LINE) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line.to_string(),
    };
    let wanted = &lines[first_line - 1..lines.len().min(line + LINES_AFTER)];
    Excerpt {
        first_line,
        lines: wanted.iter().map(shorten).collect(),
        is_newer,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    fn excerpt(file: &Path, line: u32, run_start: SystemTime) -> Option<Excerpt> {
        let mut site = Site::default();
        site.location.file = Some(file.to_string_lossy().into());
        site.location.line = Some(line);
        excerpts(&[site], run_start).remove(&0)
    }

    #[test]
    fn files_from_other_systems_and_long_lines_are_shown_tidily() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let long = "é".repeat(LONGEST_LINE + 1);
        let text = [b"\xef\xbb\xbfone\r\ncaf\xe9\r\n", long.as_bytes()].concat();
        fs::write(&file, text).unwrap();
        let found = excerpt(file.path(), 2, SystemTime::UNIX_EPOCH).unwrap();
        let cut = "é".repeat(LONGEST_LINE) + "…";
        assert_eq!(found.lines, ["one", "caf\u{fffd}", &cut]);
        assert_eq!((found.first_line, found.is_newer), (1, true));
    }

    #[test]
    fn a_missing_file_or_line_has_no_excerpt() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("one.c");
        fs::write(&file, "one\n").unwrap();
        let absent = dir.path().join("absent.c");
        for (path, line) in [(&*file, 0), (&file, 2), (&absent, 1), (dir.path(), 1)] {
            assert_eq!(excerpt(path, line, SystemTime::now()), None);
        }
    }
}
