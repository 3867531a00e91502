//! From the names of Cython's C functions to those in its source.

/// A `cdef` function, the body of a `def`, the wrapper that Python calls, and a generator's body.
const KINDS: [&str; 4] = ["f_", "pf_", "pw_", "gb_"];

/// `__pyx_pf_3pkg_3mod_5Class_12method` is `pkg::mod::Class::method`. Each scope follows its length,
/// and a `def` a serial number. C++'s parameters are dropped.
pub fn demangle(symbol: &str) -> Option<String> {
    let symbol = symbol.split('(').next()?.strip_prefix("__pyx_")?;
    // Each version of a function with fused types has its numbers first.
    let is_fused = symbol.starts_with("fuse_");
    let symbol = symbol
        .split_once("__pyx_")
        .filter(|_| is_fused)
        .map_or(symbol, |it| it.1);
    let mut rest = KINDS.iter().find_map(|kind| symbol.strip_prefix(kind))?;
    let mut parts = Vec::new();
    while let Some((scope, after)) = split_scope(rest) {
        // `4loss_gradient` could be either, but a class seldom holds another scope.
        let is_in_class = parts.last().is_some_and(|it: &&str| is_class(it));
        if is_in_class && !after.starts_with(|it: char| it.is_ascii_digit()) && !is_class(scope) {
            break;
        }
        parts.push(scope);
        rest = after;
    }
    let name = rest.trim_start_matches(|it: char| it.is_ascii_digit());
    (!parts.is_empty() && !name.is_empty()).then(|| parts.join("::") + "::" + name)
}

fn split_scope(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit())?);
    let (scope, rest) = rest.split_at_checked(length.parse().ok()?)?;
    Some((scope, rest.strip_prefix('_').filter(|it| !it.is_empty())?))
}

fn is_class(scope: &str) -> bool {
    (scope.trim_start_matches('_')).starts_with(|it: char| it.is_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_read_as_in_the_source() {
        for (symbol, name) in [
            (
                "__pyx_pf_3pkg_8_k_means_26iterate",
                "pkg::_k_means::iterate",
            ),
            ("__pyx_pf_3mod_first_one", "mod::first_one"),
            ("__pyx_pw_3mod_4Loss_5gradient", "mod::Loss::gradient"),
            (
                "__pyx_pf_3mod_4Loss_4loss_gradient",
                "mod::Loss::loss_gradient",
            ),
            ("__pyx_pf_3mod_4Loss_2__init__", "mod::Loss::__init__"),
            (
                "__pyx_f_3mod__norms(__Pyx_memviewslice, long)",
                "mod::_norms",
            ),
            ("__pyx_fuse_0_1__pyx_f_3mod_4Loss_step", "mod::Loss::step"),
        ] {
            assert_eq!(demangle(symbol).as_deref(), Some(name));
        }
        for other in [
            "main",
            "__pyx_tp_new_3mod_Loss",
            "__pyx_f_99x",
            "__pyx_f_1é_x",
        ] {
            assert_eq!(demangle(other), None);
        }
    }
}
