//! Where GCC's releases expect different things of the same call.

use std::collections::BTreeMap;

use host_process::fork::Mutex;

use super::modules;

/// The first release that follows OpenMP 5.2 here.
const FIRST_TO_KEEP_POINTERS: u32 = 14;

/// Whether, for the construct at `site`, a pointer to unmapped data keeps its value on the device.
/// Otherwise it is null there. Code of unknown origin gets the newer rule.
pub fn keeps_unmapped_pointers(site: usize) -> bool {
    static KNOWN: Mutex<BTreeMap<usize, bool>> = Mutex::new(BTreeMap::new());
    *KNOWN.lock().entry(site).or_insert_with(|| {
        let comments = modules::containing(site).and_then(|module| module.comments());
        let release = comments.and_then(|comments| newest_release(&comments));
        release.is_none_or(|release| release >= FIRST_TO_KEEP_POINTERS)
    })
}

/// The C library's start-up files add the names of older compilers.
fn newest_release(comments: &[u8]) -> Option<u32> {
    let release = |comment: &str| {
        let (_, version) = comment.strip_prefix("GCC: (")?.split_once(") ")?;
        version.split('.').next()?.parse().ok()
    };
    let comments = String::from_utf8_lossy(comments);
    comments.split('\0').filter_map(release).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_gcc_counts() {
        let red_hat = b"GCC: (GNU) 8.5.0 20210514 (Red Hat 8.5.0-4)\0GCC: (GNU) 14.2.1 20240912\0";
        assert_eq!(newest_release(red_hat), Some(14));
        assert_eq!(
            newest_release(b"GCC: (Debian 12.2.0-14) 12.2.0\0"),
            Some(12)
        );
        assert_eq!(newest_release(b"Linker: LLD 20.1.0\0\xff"), None);
    }
}
