//! Loads the libgomp that the program would have run on, beside this library.
//!
//! Like any other copy it is replaced as it loads, so its OpenMP stays out of reach.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use host_process::affinity::CpuMask;
use host_process::dynamic::{self, Module};
use host_process::search_path;
use host_process::symbol_table::SymbolTable;

use super::DeviceType;

const SONAME: &str = "libgomp.so.1";

pub struct Libgomp {
    pub path: PathBuf,
    /// From its file, since the table in memory has been rewritten.
    functions: HashMap<Vec<u8>, usize>,
}

impl Libgomp {
    pub fn load() -> Result<Self, String> {
        let mut files = folders().into_iter().map(|it| it.join(SONAME));
        let mut libgomp = (files.find_map(Self::read))
            .ok_or("GCC's libgomp is not on the program's library path")?;
        let path = CString::new(libgomp.path.as_os_str().as_bytes()).unwrap_or_default();
        // Its constructor binds the thread under `OMP_PROC_BIND`.
        let cpus = CpuMask::of_this_thread();
        // SAFETY: it is libgomp, and is never closed.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        if let Some(cpus) = cpus.filter(|it| Some(it) != CpuMask::of_this_thread().as_ref()) {
            cpus.bind_this_thread();
        }
        if handle.is_null() {
            return Err(dynamic::loader_error());
        }
        // SAFETY: the handle is open. Replacing a runtime leaves OpenACC's symbols alone.
        let loaded = |name: &CStr| unsafe { libc::dlsym(handle, name.as_ptr()) }.addr();
        let [bias, other_bias] = [c"acc_init", c"GOACC_parallel_keyed"]
            .map(|name| Some(loaded(name).wrapping_sub(libgomp.function(name.to_bytes())?)));
        let bias = bias.filter(|_| bias == other_bias);
        let bias = bias.ok_or("libgomp's file has changed since it was loaded")?;
        (libgomp.functions.values_mut()).for_each(|it| *it = it.wrapping_add(bias));
        Ok(libgomp)
    }

    /// A file of that name may also be this library, or libomp.
    fn read(path: PathBuf) -> Option<Self> {
        let table = SymbolTable::exported_by(&path)?;
        let functions = table.definitions().map(|it| (it.name.to_vec(), it.value));
        let functions = functions.collect();
        let file = Self { path, functions };
        let has = |name: &[u8]| file.function(name).is_some();
        (has(b"GOACC_parallel_keyed") && !has(b"gomp_rs_instr_set")).then_some(file)
    }

    pub fn function(&self, name: &[u8]) -> Option<usize> {
        self.functions.get(name).copied()
    }

    /// This has it load its plugins, which count their devices and initialize none.
    pub fn has_gpu(&self) -> bool {
        self.function(b"acc_get_num_devices").is_some_and(|count| {
            // SAFETY: that is the routine's signature.
            let count = unsafe { mem::transmute::<usize, extern "C" fn(DeviceType) -> i32>(count) };
            count(DeviceType::NOT_HOST) > 0
        })
    }

    /// The newest layout of images that it takes, which its plugins share and it does not tell.
    pub fn image_version(&self) -> u32 {
        let mut queries = Vec::new();
        each_plugin(|it| {
            let found = it.functions_named(b"GOMP_OFFLOAD_version");
            queries.extend(found.map(|it| it.address()));
        });
        // SAFETY: that is the function's signature, and no plugin is ever unloaded.
        let ask = |query| unsafe { mem::transmute::<usize, extern "C" fn() -> u32>(query)() };
        queries.into_iter().map(ask).max().unwrap_or(0)
    }

    /// The plugins ask for libgomp by name, and so got this library, which has no record of the
    /// threads and devices that they will ask about.
    pub fn take_plugins(&self) -> std::io::Result<()> {
        let mut patches = Vec::new();
        each_plugin(|plugin| {
            let bindings = plugin.bindings();
            let calls = bindings.filter(|it| it.symbol.name.starts_with(b"GOMP_PLUGIN_"));
            patches
                .extend(calls.filter_map(|it| Some(it.redirect(self.function(it.symbol.name)?))));
        });
        // SAFETY: the plugins were built for these very functions, and are never unloaded.
        unsafe { dynamic::apply(patches) }
    }
}

fn each_plugin(mut visit: impl FnMut(Module)) {
    dynamic::each_loaded(|module| {
        if module.soname().starts_with(b"libgomp-plugin-") {
            visit(module);
        }
    });
}

/// Where the loader would have looked for the first module that needs libgomp.
fn folders() -> Vec<PathBuf> {
    let mut client = None;
    dynamic::each_loaded(|module| {
        if module.needed().any(|it| it == SONAME.as_bytes()) {
            client.get_or_insert(module.address());
        }
    });
    search_path::of(client.unwrap_or((folders as *const ()).addr()))
}

/// Whether the library `name` can be loaded. It stays so.
pub fn can_load(name: &CStr) -> bool {
    // SAFETY: the name is a C string, and of a library that libgomp would load.
    !unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }.is_null()
}
