//! Compiles test programs, once for each content and set of flags.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::compiler::{Compiler, gcc_driver_for};
use crate::process::execute;
use crate::products::{cache_dir, link_dir, lock, offloading_prefix, workspace_root};

const FLAGS: [&str; 4] = ["-O2", "-g", "-fopenmp", "-Werror"];
const TIMEOUT: Duration = Duration::from_secs(240);

/// How to build one program. Paths are absolute, or relative to the `c-tests` folder.
/// `include/` and `c-tests/programs/` are on the include path.
#[derive(Clone)]
pub struct Source {
    /// The main file comes last, after the Fortran modules that it uses.
    files: Vec<PathBuf>,
    pub(crate) compiler: Compiler,
    flags: Vec<OsString>,
    offloading: bool,
    /// Holds the compilers, in place of `compiler`.
    prefix: Option<PathBuf>,
    linked: bool,
}

/// A built program or shared library.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) path: PathBuf,
    pub(crate) linked: bool,
}

impl Program {
    /// A program that was built elsewhere, or the name of one on the `PATH`.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            linked: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Source {
    /// The file's extension gives the language.
    pub fn new(file: impl AsRef<Path>) -> Self {
        Self {
            files: vec![in_package(file)],
            compiler: Compiler::System,
            flags: Vec::new(),
            offloading: false,
            prefix: None,
            linked: false,
        }
    }

    /// Adds a file, which is compiled before those given so far.
    pub fn with(mut self, file: impl AsRef<Path>) -> Self {
        self.files.insert(0, in_package(file));
        self
    }

    pub fn compiler(mut self, compiler: Compiler) -> Self {
        self.compiler = compiler;
        self
    }

    /// Adds flags, which follow the usual ones and the files.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Builds the target regions for NVIDIA's GPUs too.
    pub fn offloading(mut self) -> Self {
        self.offloading = true;
        self
    }

    /// As [`Self::offloading`], by one of [`crate::offloading_releases`].
    pub fn offloading_by(mut self, release: u32) -> Self {
        self.prefix = (release != 12).then(|| offloading_prefix(release));
        self.offloading = release == 12;
        self
    }

    /// Links against our library, so that the program runs on it with no preload.
    pub fn linked(mut self) -> Self {
        self.linked = true;
        let dir = link_dir().display().to_string();
        self.flags([format!("-L{dir}"), format!("-Wl,-rpath,{dir}")])
    }

    pub fn build(&self) -> Program {
        let main = self.files.last().expect("a main file");
        let name = main.file_stem().expect("a file name");
        let include_dirs = [workspace_root().join("include"), in_package("programs")];
        let driver = match &self.prefix {
            Some(prefix) => prefix.join("bin").join(gcc_driver_for(main)),
            None => self.compiler.driver_for(main),
        };
        let mut command = compiler_command(&driver, self.offloading);
        command.args(FLAGS).args(self.compiler.warnings_for(main));
        for dir in &include_dirs {
            command.arg("-I").arg(dir);
        }
        command.args(&self.files).args(&self.flags).arg("-lm");

        let key = self.fingerprint(&command, &include_dirs);
        let dir = cache_dir(&format!("bin/{}-{key:016x}", name.display()));
        let path = dir.join(name);
        let _lock = lock(&dir);
        if !path.exists() {
            // A compiler that is killed must not leave something that looks finished.
            let partial = dir.join("partial");
            command.arg("-o").arg(&partial).current_dir(&dir);
            execute(&mut command, TIMEOUT).assert_success();
            fs::rename(partial, &path).expect("the compiler's output");
        }
        Program {
            path,
            linked: self.linked,
        }
    }

    /// Covers the command, the files, and the headers beside them and on the include path.
    fn fingerprint(&self, command: &Command, include_dirs: &[PathBuf]) -> u64 {
        let source_dirs = self.files.iter().filter_map(|file| file.parent());
        let mut headers: Vec<PathBuf> = source_dirs
            .chain(include_dirs.iter().map(PathBuf::as_path))
            .flat_map(|dir| fs::read_dir(dir).into_iter().flatten().flatten())
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "h"))
            .collect();
        headers.sort();
        let mut hasher = DefaultHasher::new();
        format!("{command:?}").hash(&mut hasher);
        for file in self.files.iter().chain(&headers) {
            fs::read(file)
                .unwrap_or_else(|error| panic!("{}: {error}", file.display()))
                .hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// Runs `driver`, with Debian's device compiler behind it if `offloading`.
pub fn compiler_command(driver: &Path, offloading: bool) -> Command {
    if !offloading {
        return Command::new(driver);
    }
    let mut command = Command::new(workspace_root().join("scripts/with-offload"));
    command.arg(driver);
    command
}

fn in_package(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
