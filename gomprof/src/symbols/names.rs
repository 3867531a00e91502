//! From the linker's names to the programmer's.

use super::cython;
use crate::report::SiteKind;

/// Ends the name of a function that copies a task's `firstprivate` data.
pub const COPY_FUNCTION: &str = "._omp_cpyfn";

/// Whether a call to `name` can be what made an event of `kind`.
pub fn is_entry_point(name: &str, kind: SiteKind) -> bool {
    let parts: &[&str] = match kind {
        SiteKind::Taskwait => &["GOMP_taskwait", "GOMP_taskgroup_end", "GOMP_taskyield"],
        SiteKind::Barrier => &["GOMP_barrier", "GOMP_loop_end", "GOMP_sections_end"],
        SiteKind::Lock => &[
            "omp_set_lock",
            "omp_set_nest_lock",
            "_start",
            "GOMP_doacross",
        ],
        _ => &[],
    };
    let is_runtime = name.contains("GOMP_") || name.starts_with("omp_");
    let waits = !name.ends_with("_end_nowait");
    is_runtime && waits && parts.iter().any(|part| name.contains(part))
}

/// Whether Clang made this function for a task, and gave it nothing of its parent's name.
pub fn is_nameless_outlined(symbol: &str) -> bool {
    symbol.starts_with(".omp_")
}

/// Whether Clang made this function for a region or a task.
pub fn is_clangs_outlined(symbol: &str) -> bool {
    is_nameless_outlined(symbol) || symbol.contains(".omp_outlined")
}

fn demangle(name: &str) -> String {
    let name = demangle_compilers(name);
    cython::demangle(&name).unwrap_or(name)
}

fn demangle_compilers(name: &str) -> String {
    let in_module = name
        .strip_prefix("__")
        .and_then(|it| it.split_once("_MOD_"));
    match in_module {
        Some((module, procedure)) => format!("{}::{procedure}", module.replace('.', "::")),
        None if name == "MAIN__" || name == "_QQmain" => "MAIN".into(),
        None if let Some(name) = demangle_flangs(name) => name,
        // The demangler also reads a bare type, and so would make `float` of `f`.
        None if name.starts_with("_Z") || name.starts_with("_R") => {
            addr2line::demangle_auto(name.into(), None).into()
        }
        None => name.into(),
    }
}

/// `_Q`, and then each scope's name in lower case after a capital that gives its kind.
fn demangle_flangs(name: &str) -> Option<String> {
    let scopes = name
        .strip_prefix("_Q")?
        .split(|it: char| it.is_ascii_uppercase());
    Some(Vec::from_iter(scopes.filter(|it| !it.is_empty())).join("::"))
}

/// Splits before a suffix of the compiler's. A Fortran submodule has a dot in its own name.
fn split_suffix(symbol: &str) -> (&str, &str) {
    let procedure = symbol.find("_MOD_").filter(|_| symbol.starts_with("__"));
    let start = procedure.unwrap_or(0);
    let dot = symbol[start..].find('.').filter(|&at| start + at > 0);
    symbol.split_at(dot.map_or(symbol.len(), |at| start + at))
}

/// Keeps a suffix such as `._omp_fn.1`, which is all that tells sites apart without their lines.
pub fn symbol_name(symbol: &str) -> String {
    let (name, suffix) = split_suffix(symbol);
    demangle(name) + suffix
}

/// The function in `file` that `symbol` is, or was outlined or cloned from. One that copies a
/// task's data has none of that function's code, and keeps a name of its own.
pub fn source_name(symbol: &str, file: &str) -> String {
    let (name, suffix) = split_suffix(symbol);
    let name = demangle(name);
    if suffix.starts_with(COPY_FUNCTION) {
        return name + COPY_FUNCTION;
    }
    let extension = file.rsplit('.').next().unwrap_or_default();
    match name.strip_suffix('_') {
        Some(bare) if extension.starts_with(['f', 'F']) && !name.contains("::") => bare.into(),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_the_source() {
        for (symbol, file, name) in [
            ("fib._omp_fn.0", "a.c", "fib"),
            ("fib._omp_cpyfn.1", "a.c", "fib._omp_cpyfn"),
            ("f", "a.c", "f"),
            ("Pi._omp_fn.0", "a.c", "Pi"),
            ("_QQmain..omp_par.4", "a.f90", "MAIN"),
            ("step_.part.0", "a.c", "step_"),
            ("_ZN4tree4walkEi._omp_fn.2", "a.cc", "tree::walk(int)"),
            ("__solver_MOD_sweep._omp_fn.0", "a.f90", "solver::sweep"),
            (
                "__grid.detail_MOD_sweep._omp_fn.0",
                "a.f90",
                "grid::detail::sweep",
            ),
            ("_ZL18__pyx_f_3mod_normsl._omp_fn.0", "a.cc", "mod::norms"),
            ("sweep_._omp_fn.0", "a.F", "sweep"),
            ("_QMsolverPsweep..omp_par", "a.f90", "solver::sweep"),
        ] {
            assert_eq!(source_name(symbol, file), name);
        }
        assert_eq!(symbol_name("_Z1fv._omp_fn.1"), "f()._omp_fn.1");
    }
}
