//! Shortens a C++ function's name by what says least: its return type, its parameters, its
//! template arguments, and then its outer scopes.

const OPERATOR: &str = "operator";
const ANONYMOUS: &str = "(anonymous namespace)::";

/// The first of those forms that has at most `width` characters, or else the last.
pub fn short_name(function: &str, width: usize) -> String {
    let fits = |name: &String| name.chars().count() <= width;
    let whole = function.to_string();
    // Python's `<lambda>` and its kin are no template arguments.
    if fits(&whole)
        || function.starts_with('<') && !function.contains(' ')
        || function.contains(".<")
    {
        return whole;
    }
    let signature = without_return_type(&function.replace(ANONYMOUS, ""));
    let mut forms = vec![signature.clone(), without(&signature, "(")];
    let plain = plain_name(function);
    let scopes: Vec<_> = plain.split("::").collect();
    // A lambda is known by the function that it is in.
    let own = scopes.iter().rposition(|scope| !scope.starts_with('{'));
    forms.extend((0..=own.unwrap_or(0)).map(|outermost| scopes[outermost..].join("::")));
    let last = forms.last().cloned().unwrap_or(whole);
    forms.into_iter().find(fits).unwrap_or(last)
}

/// `sim::run` for `void sim::run<int, 2>(int) const`.
pub fn plain_name(function: &str) -> String {
    let signature = without_return_type(&function.replace(ANONYMOUS, ""));
    without(&signature, "(<[").replace("}::operator()", "}")
}

/// Splits a name into operators' names, bracketed groups and single characters.
fn parts(mut rest: &str) -> impl Iterator<Item = &str> {
    let mut is_in_word = false;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let length = match operator_length(rest).filter(|_| !is_in_word) {
            Some(length) => length,
            None if "(<[".contains(first) => group_length(rest),
            None => first.len_utf8(),
        };
        is_in_word = length == first.len_utf8() && is_word(first);
        let part;
        (part, rest) = rest.split_at(length);
        Some(part)
    })
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// An operator's name may hold brackets that match nothing, and spaces.
fn operator_length(text: &str) -> Option<usize> {
    let rest = text.strip_prefix(OPERATOR)?;
    let length = match rest.chars().next()? {
        ' ' => rest.find(['(', '<']).unwrap_or(rest.len()),
        '(' | '[' => group_length(rest),
        first if is_word(first) || first == ':' => return None,
        '<' => rest.len() - rest.trim_start_matches(['<', '=', '>']).len(),
        _ => {
            rest.len()
                - rest
                    .trim_start_matches(|it| "+-*/%^&|~!=>,".contains(it))
                    .len()
        }
    };
    // The demangler keeps `operator<` apart from its template arguments with a space.
    Some(OPERATOR.len() + length + usize::from(rest[length..].starts_with(" <")))
}

/// Within round brackets, `<` and `>` may be comparisons.
fn group_length(text: &str) -> usize {
    let mut open = Vec::new();
    for (at, character) in text.char_indices() {
        match (character, open.last()) {
            ('(' | '[', _) | ('<', None | Some('<')) => open.push(character),
            (')', Some('(')) | (']', Some('[')) | ('>', Some('<')) => _ = open.pop(),
            _ => {}
        }
        if open.is_empty() {
            return at + character.len_utf8();
        }
    }
    text.len()
}

/// Drops the qualifiers after the parameters too.
fn without_return_type(function: &str) -> String {
    let mut name = function.to_string();
    for qualifier in [" &&", " &", " const", " volatile"] {
        name = name.replace(&format!("){qualifier}::"), ")::");
        if let Some(bare) = name.strip_suffix(qualifier) {
            name = bare.into();
        }
        name = name.replace(&format!("){qualifier}."), ").");
    }
    let parts: Vec<_> = parts(&name).collect();
    let has_parameters = parts.iter().any(|part| part.starts_with('('));
    let space = parts.iter().rposition(|&part| part == " ");
    parts[space.filter(|_| has_parameters).map_or(0, |at| at + 1)..].concat()
}

/// Drops the groups that open with one of `brackets`.
fn without(name: &str, brackets: &str) -> String {
    let is_kept = |part: &&str| !part.starts_with(|it| brackets.contains(it));
    let kept: String = parts(name).filter(is_kept).collect();
    kept.trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_says_least_goes_first() {
        let name = "la::Traits<double>::type la::blas::dot<Vector<double> >(Vector<double> const&)";
        for (width, expected) in [
            (99, name),
            (60, "la::blas::dot<Vector<double> >(Vector<double> const&)"),
            (40, "la::blas::dot<Vector<double> >"),
            (20, "la::blas::dot"),
            (10, "blas::dot"),
            (1, "dot"),
        ] {
            assert_eq!(short_name(name, width), expected);
        }
    }

    #[test]
    fn the_function_is_kept_whatever_surrounds_it() {
        for (function, plain) in [
            ("unsigned long f<((1)>(2))>(void (*)(int))", "f"),
            (
                "(anonymous namespace)::Grid::step(int) const &",
                "Grid::step",
            ),
            ("bool ns::operator< <int>(A<int>, A<int>)", "ns::operator<"),
            ("A<int>::operator<<(long)", "A::operator<<"),
            ("A::operator->() const", "A::operator->"),
            ("A::operator()(int, int) const", "A::operator()"),
            ("A::operator[](int)", "A::operator[]"),
            (
                "A::operator unsigned int() const",
                "A::operator unsigned int",
            ),
            ("ns::cooperator(int)", "ns::cooperator"),
            ("decltype ({parm#1}->x) get<P*>(P*)", "get"),
            ("name[abi:cxx11](int)", "name"),
            ("A::f(int) const._omp_fn.1", "A::f._omp_fn.1"),
            (
                "A::f() const::{lambda(int)#2}::operator()(int) const",
                "A::f::{lambda#2}",
            ),
            ("my own région", "my own région"),
        ] {
            assert_eq!(plain_name(function), plain, "{function}");
        }
        let lambda = "ns::solve(int)::{lambda(int)#1}::operator()(int) const";
        assert_eq!(short_name(lambda, 1), "solve::{lambda#1}");
    }
}
