//! The libraries inside this executable (see build.rs), and the folders that they are unpacked into.

use super::prefix::{Libraries, Prefix};
use anyhow::{Context, Result, anyhow, ensure};
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

#[cfg(carries_libraries)]
pub static LIBRARIES: Option<&Libraries> = {
    use std::borrow::Cow::Borrowed;
    macro_rules! contents {
        ($name:literal) => {
            Borrowed(include_bytes!(concat!(env!("CARRIED_LIBRARIES"), $name)))
        };
    }
    Some(&Libraries {
        runtime: contents!("/libgomp_rs.so"),
        mpi_layer: contents!("/libgomp_rs_mpi.so"),
    })
};
#[cfg(not(carries_libraries))]
pub static LIBRARIES: Option<&Libraries> = None;

const REMEDY: &str = "set XDG_CACHE_HOME to another folder, or use `gomprof install --prefix`";

pub fn unpack(libraries: &Libraries) -> Result<Prefix> {
    let cache = dirs::cache_dir().context("there is no home folder");
    cache
        .and_then(|cache| unpack_into(&cache, libraries))
        .map_err(|error| anyhow!("cannot unpack the runtime: {error:#}; {REMEDY}"))
}

/// For programs that are linked against the runtime, and must outlast the cache.
pub fn unpack_to_keep(libraries: &Libraries) -> Result<Prefix> {
    let kept = dirs::data_dir().and_then(|data| unpack_into(&data, libraries).ok());
    kept.map_or_else(|| unpack(libraries), Ok)
}

/// Every use compares the files, and so repairs what a crash or a cleaner of old files has left.
fn unpack_into(cache: &Path, libraries: &Libraries) -> Result<Prefix> {
    let root = cache.join(format!("gomp-rs/runtime-{:016x}", libraries.key()));
    let prefix = Prefix::new(std::path::absolute(root)?)?;
    prefix.place_runtime(libraries)?;
    // The loader would skip the preload, and the program would run on the system's libgomp.
    ensure!(
        !is_mounted_noexec(prefix.libraries()),
        "{} is on a file system that is mounted noexec",
        cache.display()
    );
    Ok(prefix)
}

fn is_mounted_noexec(folder: PathBuf) -> bool {
    // SAFETY: `statvfs` is plain numbers, and both pointers are to live values.
    CString::new(folder.into_os_string().into_vec()).is_ok_and(|folder| unsafe {
        let mut facts: libc::statvfs = std::mem::zeroed();
        libc::statvfs(folder.as_ptr(), &mut facts) == 0 && facts.f_flag & libc::ST_NOEXEC != 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::install::{LIBRARY, MPI_LAYER};
    use std::os::unix::fs::MetadataExt;
    use std::sync::Barrier;
    use std::{fs, thread};

    fn libraries(byte: u8) -> Libraries {
        Libraries {
            runtime: vec![byte; 300_000].into(),
            mpi_layer: vec![7; 100].into(),
        }
    }

    #[test]
    fn ranks_that_unpack_at_once_all_get_one_whole_file() {
        const RANKS: usize = 12;
        let cache = tempfile::tempdir().unwrap();
        for libraries in [1, 2, 3, 4].map(libraries) {
            let start = Barrier::new(RANKS);
            let rank = || {
                start.wait();
                let folder = unpack_into(cache.path(), &libraries).unwrap().libraries();
                assert!(libraries.are_in(&folder));
                let file = folder.join("libgomp.so.1").metadata().unwrap().ino();
                (folder, file)
            };
            let seen = thread::scope(|scope| {
                let ranks = [(); RANKS].map(|()| scope.spawn(rank));
                ranks.map(|rank| rank.join().unwrap())
            });
            assert!(seen.iter().all(|it| *it == seen[0]), "{seen:?}");
            // The two libraries, the stub and the two links, and no draft.
            assert_eq!(fs::read_dir(&seen[0].0).unwrap().count(), 5);
        }
    }

    #[test]
    fn another_build_gets_another_folder() {
        let cache = tempfile::tempdir().unwrap();
        let first = unpack_into(cache.path(), &libraries(1)).unwrap();
        let second = unpack_into(cache.path(), &libraries(2)).unwrap();
        assert!(libraries(1).are_in(&first.libraries()));
        assert!(libraries(2).are_in(&second.libraries()));
    }

    #[test]
    fn a_damaged_folder_is_repaired() {
        let cache = tempfile::tempdir().unwrap();
        let unpack = || unpack_into(cache.path(), &libraries(1)).unwrap();
        let folder = unpack().libraries();
        fs::write(folder.join(LIBRARY), [1; 10]).unwrap();
        fs::remove_file(folder.join(MPI_LAYER)).unwrap();
        assert!(libraries(1).are_in(&unpack().libraries()));
    }

    #[test]
    fn a_cache_that_cannot_be_written_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = unpack_into(file.path(), &libraries(1)).err().unwrap();
        let expected = format!("cannot write {}/gomp-rs/", file.path().display());
        assert!(error.to_string().starts_with(&expected), "{error}");
    }
}
