//! Keeps any other OpenMP runtime in the process from getting only some of a module's calls, which
//! would make every thread of its teams believe that it is thread 0.
//!
//! - A copy of libgomp or libomp that arrives with or after this library is *replaced*: its symbols
//!   are made to lead here, however they are looked up.
//! - One that was linked into a module statically, and opens its regions directly, is *kept whole*:
//!   that module and those linked to it get its functions back, which a preload had taken.

use host_process::diagnostic;
use host_process::dynamic::{self, Module, Patch, Symbol};
use host_process::fork::Inherited;
use host_process::modules::runtime_named;

const PREFIXES: [&str; 8] = [
    "omp_",
    "ompt_libomp_connect",
    "GOMP_",
    "__kmpc_",
    "kmp_",
    "kmpc_",
    "ompc_",
    "OMP_",
];
/// Every real runtime has it, and no tool wraps it.
const LANDMARK: &[u8] = b"omp_get_ancestor_thread_num";

fn is_openmps(name: &[u8]) -> bool {
    PREFIXES.iter().any(|it| name.starts_with(it.as_bytes())) && !name.starts_with(b"GOMP_PLUGIN_")
}

pub fn notice_module(module: Module) {
    let Some(own) = module
        .all()
        .find(|it| it.is_own())
        .filter(|&own| own != module)
    else {
        return;
    };
    if is_replaceable(module) {
        replace(module, own);
    } else if let Some(runtime) = static_runtime_of(module) {
        keep_whole(module, runtime);
    }
}

/// NVIDIA's runtime is not, since its compilers' code needs calls of its own.
pub fn is_replaceable(module: Module) -> bool {
    runtime_named(module.soname()).is_some_and(|name| name != "libnvomp")
        && !is_copy_of_this(module)
}

fn is_copy_of_this(module: Module) -> bool {
    module.defines(b"gomp_rs_instr_set")
}

fn replace<'a>(runtime: Module<'a>, own: Module<'a>) {
    let theirs = runtime.functions().filter(|it| is_openmps(it.name));
    let theirs: Vec<_> = theirs
        .map(|it| (it, it.address(), counterpart(it, own)))
        .collect();
    let or_refusal = |ours: Option<usize>| ours.unwrap_or((refuse as *const ()).addr());
    let mut patches: Vec<_> = theirs
        .iter()
        .map(|&(it, _, ours)| it.redirect(or_refusal(ours)))
        .collect();
    let (definitions, mut lacking) = (patches.len(), Vec::new());
    for module in own
        .all()
        .filter(|&it| it != own && it != runtime && has_openmp_imports(it))
    {
        for binding in module.bindings().filter(|it| is_openmps(it.symbol.name)) {
            let name = binding.symbol.name;
            if runtime.defines(name) && !own.defines(name) {
                lacking.push(format!(
                    "{} calls {}",
                    display(module),
                    String::from_utf8_lossy(name)
                ));
            }
            let bound = theirs
                .iter()
                .find(|it| it.1 == binding.target() && it.0.name == name);
            patches.extend(bound.map(|it| binding.redirect(or_refusal(it.2))));
        }
    }
    let replaced = Replaced {
        path: display(runtime),
        lacking,
        earlier: REPLACED.get(),
    };
    REPLACED.set(Box::leak(Box::new(replaced)));
    let is_in_use = patches.len() > definitions;
    // SAFETY: each function is replaced by this library's of that name, or by one that never returns.
    if let Err(error) = unsafe { dynamic::apply(patches) } {
        let message = format!("cannot stand in for {}: {error}", display(runtime));
        match is_in_use {
            true => end_program(&message),
            false => diagnostic::warn(message),
        }
    }
}

/// This library's function of the same name, for preference at the same version.
fn counterpart(theirs: Symbol, own: Module) -> Option<usize> {
    let wanted = theirs.version().map(|(name, _)| name);
    let rank = |it: &Symbol| {
        it.version()
            .map(|(name, is_default)| (Some(name) == wanted, is_default))
    };
    own.functions_named(theirs.name)
        .max_by_key(rank)
        .map(Symbol::address)
}

fn has_openmp_imports(module: Module) -> bool {
    module.imports().any(|it| is_openmps(it.name))
}

/// The module that holds the static runtime which `module` was linked to, if it was. That is itself,
/// or the first runtime among its libraries.
fn static_runtime_of(module: Module) -> Option<Module> {
    let is_runtime = |it: &Module| it.defines(LANDMARK);
    let needed = || module.libraries().find(is_runtime);
    let runtime = Some(module)
        .filter(is_runtime)
        .or_else(|| has_openmp_imports(module).then(needed)?)?;
    let opens_regions =
        |name: &[u8]| name.starts_with(b"GOMP_parallel") || name == b"__kmpc_fork_call";
    let calls_this_library = || runtime.bindings().any(|it| opens_regions(it.symbol.name));
    let is_static = !is_replaceable(runtime) && !is_copy_of_this(runtime) && !calls_this_library();
    is_static.then_some(runtime)
}

fn keep_whole(module: Module, runtime: Module) {
    let bindings = module.bindings().filter(|it| is_openmps(it.symbol.name));
    let patches: Vec<Patch> = bindings
        .filter_map(|it| Some(it.redirect(counterpart(it.symbol, runtime)?)))
        .collect();
    // SAFETY: the loader would have chosen these functions but for this library.
    if let Err(error) = unsafe { dynamic::apply(patches) } {
        end_program(&format!(
            "cannot keep out of the OpenMP runtime in {}: {error}",
            display(runtime)
        ));
    }
    if module == runtime {
        instr::recorder::watch_other_runtime(runtime);
    }
}

fn display(module: Module) -> String {
    match module.path().to_string_lossy() {
        path if path.is_empty() => "the program".into(),
        path => path.into(),
    }
}

fn end_program(cause: &str) -> ! {
    diagnostic::fatal(format_args!(
        "{cause}; run this program on its own runtime, without gomp-rs"
    ))
}

struct Replaced {
    path: String,
    /// The calls of its own that modules were then known to have.
    lacking: Vec<String>,
    earlier: Option<&'static Replaced>,
}

static REPLACED: Inherited<Replaced> = Inherited::new();

/// Stands in for a function that only a replaced runtime has, and that knows nothing of our teams.
extern "C" fn refuse() -> ! {
    let replaced = std::iter::successors(REPLACED.get(), |it| it.earlier);
    let paths: Vec<_> = replaced.clone().map(|it| it.path.as_str()).collect();
    let lacking: Vec<_> = replaced
        .flat_map(|it| &it.lacking)
        .map(String::as_str)
        .collect();
    let which = if lacking.is_empty() {
        String::new()
    } else {
        format!(" ({})", lacking.join(", "))
    };
    end_program(&format!(
        "this runtime lacks a function of {}{which}",
        paths.join(" or ")
    ))
}
