//! The short names that users know sites and functions by.

use crate::report::{Location, SiteKind};
use crate::symbols::{TOP_LEVEL, short_name};

/// Longer names of functions are shortened in a site's label.
const FUNCTION_WIDTH: usize = 32;

pub fn short_function_name(function: &str) -> String {
    short_name(function, FUNCTION_WIDTH)
}

/// The whole name of a stack's function, or else where it is.
pub fn function_name(at: &Location) -> String {
    match (&at.function, at.module.as_deref().map(file_name), at.offset) {
        (Some(function), ..) => function.clone(),
        (_, Some(module), Some(offset)) => format!("{module}+{offset:#x}"),
        (_, module, _) => format!("[{}]", module.unwrap_or("unknown code")),
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn place(kind: SiteKind, at: &Location) -> String {
    let module = at.module.as_deref().map_or("", file_name);
    let offset = at.offset.unwrap_or(0);
    let function = at.function.as_ref().filter(|&it| it != TOP_LEVEL);
    let function = function.map(|function| match kind {
        SiteKind::User | SiteKind::Mpi => function.clone(),
        _ => short_function_name(function),
    });
    let near = if at.line_is_approximate { "near " } else { "" };
    let first = at
        .first_line
        .map_or(String::new(), |line| format!("{line}-"));
    let line = at.file.as_deref().zip(at.line);
    let line = line.map(|(file, line)| format!("{near}{}:{first}{line}", file_name(file)));
    match (&function, line) {
        (Some(function), Some(line)) => format!("{function} {line}"),
        (None, Some(line)) => line,
        (Some(function), ..) if matches!(kind, SiteKind::User | SiteKind::Mpi) || offset == 0 => {
            function.clone()
        }
        (Some(function), ..) => format!("{function}+{offset:#x}"),
        _ if module.is_empty() => format!("{offset:#x}"),
        _ => format!("{module}+{offset:#x}"),
    }
}

/// Without the suffix of an outlined function.
pub(super) fn without_outlining(function: &str) -> &str {
    function.split("._omp_fn").next().unwrap_or_default()
}

fn wrapper_name(at: &Location) -> String {
    let named = at
        .caller
        .as_deref()
        .filter(|it| at.function.is_none() && it.function.is_some());
    let name = short_name(&function_name(named.unwrap_or(at)), 1);
    without_outlining(&name).into()
}

pub fn label(kind: SiteKind, at: &Location) -> String {
    let mut place = place(kind, at);
    if let Some(wrapper) = &at.wrapper {
        let line = wrapper.file.as_ref().zip(wrapper.line);
        // A Python user has no use for a library's lines.
        place += &match line.filter(|_| !at.is_python()) {
            Some((file, line)) => format!(" via {}:{line}", file_name(file)),
            None => format!(" via {}", wrapper_name(wrapper)),
        };
    }
    for caller in std::iter::successors(at.caller.as_ref(), |it| it.caller.as_ref()) {
        place += &format!(" from {}", self::place(SiteKind::Program, caller));
    }
    place.extend(at.span.as_ref().map(|span| format!(" in {span}")));
    match kind {
        SiteKind::Program => "serial code".into(),
        SiteKind::SerialWithin => format!("in {place}"),
        SiteKind::SerialBefore => format!("before {place}"),
        SiteKind::SerialAfter => format!("after {place}"),
        _ => place,
    }
}
