//! Finds the runtime that belongs to this executable.

use super::prefix::{BuildFolders, Libraries, Prefix, check_loader_takes};
use super::{LIBRARY, MPI_LAYER, carried};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub enum Runtime {
    /// In this folder with the executable, as `cargo build` leaves it.
    Beside(PathBuf),
    Under(Prefix),
}

impl Runtime {
    /// Unpacks the carried runtime if there is no other.
    pub fn find() -> Result<Self> {
        match Self::on_disk()? {
            Some(runtime) => Ok(runtime),
            None => carried::unpack(carried_libraries()?).map(Self::Under),
        }
    }

    fn on_disk() -> Result<Option<Self>> {
        let executable = env::current_exe().context("cannot find gomprof's own path")?;
        let mut folders = executable.ancestors().skip(1);
        if let Some(folder) = folders.next().filter(|it| it.join(LIBRARY).is_file()) {
            check_loader_takes(folder)?;
            return Ok(Some(Self::Beside(folder.into())));
        }
        let Some(root) = folders.next() else {
            return Ok(None);
        };
        let prefix = Prefix::new(root.into());
        let installed = match carried::LIBRARIES {
            // `cargo install --root` may have put this executable over an older installation.
            Some(own) => prefix.ok().filter(|it| own.are_in(&it.libraries())),
            None => Some(prefix?).filter(|it| it.libraries().join(LIBRARY).is_file()),
        };
        Ok(installed.map(Self::Under))
    }

    /// The folder that holds the libraries.
    pub fn folder(&self) -> PathBuf {
        match self {
            Self::Beside(folder) => folder.clone(),
            Self::Under(prefix) => prefix.libraries(),
        }
    }
}

pub fn build_folders() -> Result<BuildFolders> {
    match Runtime::on_disk()? {
        None => Ok(carried::unpack_to_keep(carried_libraries()?)?.build_folders()),
        Some(Runtime::Under(prefix)) => Ok(prefix.build_folders()),
        Some(Runtime::Beside(folder)) => {
            let links = folder.join("gomp-rs");
            let headers = links.clone();
            let folders = BuildFolders { headers, links };
            folders.fill(&Path::new("..").join(LIBRARY))?;
            Ok(folders)
        }
    }
}

/// The libraries that [`Runtime::find`] would give, but with no need of a cache.
pub fn read_libraries() -> Result<Libraries> {
    let Some(runtime) = Runtime::on_disk()? else {
        return carried_libraries().cloned();
    };
    let read = |name| {
        let path = runtime.folder().join(name);
        fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    Ok(Libraries {
        runtime: read(LIBRARY)?.into(),
        mpi_layer: read(MPI_LAYER)?.into(),
    })
}

fn carried_libraries() -> Result<&'static Libraries> {
    carried::LIBRARIES.with_context(|| {
        format!(
            "{LIBRARY} is missing: it is neither beside gomprof, where `cargo build --release` \
             puts it, nor in ../lib/gomp-rs, where `gomprof install` does"
        )
    })
}
