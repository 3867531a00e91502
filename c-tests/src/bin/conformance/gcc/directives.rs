//! Reads what a test's `dg-` directives ask for.

use super::{
    language::Language,
    selector::{self, Build},
    tcl,
};
use anyhow::{Result, bail};

const OPTIMIZATION: &str = "-O2";

/// How to build and run one test.
#[derive(Debug, Default)]
pub struct Directives {
    /// Why the test is not run here, if it is not.
    pub skip: Option<String>,
    pub options: Vec<String>,
    /// Relative to the test's folder.
    pub additional_sources: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub should_fail: bool,
    /// A regular expression that stdout and stderr together must match.
    pub output: String,
}

impl Directives {
    pub fn parse(source: &str, build: impl Into<Build>) -> Result<Self> {
        let build = build.into();
        let mut directives = Self {
            options: vec![OPTIMIZATION.to_owned()],
            environment: build.interface.environment(),
            ..Self::default()
        };
        let mut additional_options = Vec::new();
        for text in source.lines().filter_map(directive_on_line) {
            let words = tcl::words(text)?;
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            directives.apply(&words, build, &mut additional_options)?;
        }
        directives.options.append(&mut additional_options);
        Ok(directives)
    }

    fn apply(
        &mut self,
        words: &[&str],
        build: Build,
        additional_options: &mut Vec<String>,
    ) -> Result<()> {
        let holds = |selector: &str| selector::holds(selector, build);
        let applies = |rest: &[&str]| rest.first().map_or(Ok(true), |selector| holds(selector));
        match *words {
            ["dg-do", "run"] => {}
            ["dg-do", "run", selector] | ["dg-require-effective-target", selector] => {
                if !holds(selector)? {
                    self.skip_because(format!("needs {}", bare(selector)));
                }
            }
            ["dg-do", ..] => self.skip_because("is not a run test".to_owned()),
            ["dg-skip-if", _, selector, ref option_lists @ ..] => {
                if holds(selector)? && skips_our_options(option_lists, build)? {
                    self.skip_because(format!("asks to be skipped if {}", bare(selector)));
                }
            }
            ["dg-options", options, ref rest @ ..] if applies(rest)? => {
                // These replace the default flags. Fortran's level is not one of those:
                // GCC's harness adds it to whatever the test asks for.
                self.options
                    .truncate(usize::from(build.language == Language::Fortran));
                self.options.extend(tcl::words(options)?);
            }
            ["dg-additional-options", options, ref rest @ ..] if applies(rest)? => {
                additional_options.extend(tcl::words(options)?);
            }
            ["dg-additional-sources", sources] => {
                self.additional_sources.extend(tcl::words(sources)?);
            }
            ["dg-set-target-env-var", name, value] => {
                self.environment.push((name.to_owned(), value.to_owned()));
            }
            ["dg-shouldfail", _, ref rest @ ..] => self.should_fail |= applies(rest)?,
            ["dg-output", pattern, ref rest @ ..] if applies(rest)? => self.output += pattern,
            // Their selector does not hold.
            ["dg-options" | "dg-additional-options" | "dg-output", _, _] => {}
            [name, ..] if IGNORED.contains(&name) => {}
            _ => bail!("unknown directive `{}`", words.join(" ")),
        }
        Ok(())
    }

    fn skip_because(&mut self, reason: String) {
        self.skip.get_or_insert(reason);
    }
}

/// Directives that check the compiler or libstdc++, that ask for nothing on Linux, or whose part is played by
/// the run on stock libgomp (expected failures) and by `--timeout`.
const IGNORED: [&str; 20] = [
    "dg-add-options",
    "dg-bogus",
    "dg-error",
    "dg-excess-errors",
    "dg-final",
    "dg-ice",
    "dg-line",
    "dg-message",
    "dg-note",
    "dg-optimized",
    "dg-output-file",
    "dg-prune-output",
    "dg-regexp",
    "dg-require-alias",
    "dg-set-compiler-env-var",
    "dg-timeout",
    "dg-timeout-factor",
    "dg-warning",
    "dg-xfail-if",
    "dg-xfail-run-if",
];

/// The text from `dg-` to the line's last closing brace.
fn directive_on_line(line: &str) -> Option<&str> {
    let (before, _) = line.split_once("dg-")?;
    let text = &line[before.len()..];
    let opened = before.trim_end().ends_with('{');
    opened.then_some(text.rsplit_once('}')?.0)
}

/// `dg-skip-if` may end with the option sets that it covers, then those that it exempts.
fn skips_our_options(option_lists: &[&str], build: Build) -> Result<bool> {
    let is_ours =
        |set: &str| ["*", OPTIMIZATION].contains(&set) || build.interface.options().contains(&set);
    let lists_ours = |index: usize, default| -> Result<bool> {
        let options = tcl::words(option_lists.get(index).copied().unwrap_or(default))?;
        Ok(options.iter().any(|set| is_ours(set)))
    };
    Ok(lists_ours(0, "*")? && !lists_ours(1, "")?)
}

/// A selector as the report shows it.
fn bare(selector: &str) -> String {
    let words = selector.split([' ', '{', '}']);
    let kept: Vec<_> = words
        .filter(|word| !["", "target"].contains(word))
        .collect();
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str, language: Language) -> Directives {
        Directives::parse(source, language).unwrap()
    }

    #[test]
    fn options_follow_the_language() {
        let source = r#"/* { dg-additional-options "-DA -DB" } */
                        /* { dg-options "-g" { target c } } */"#;
        assert_eq!(parse(source, Language::C).options, ["-g", "-DA", "-DB"]);
        assert_eq!(parse(source, Language::Cxx).options, ["-O2", "-DA", "-DB"]);
        let fortran = parse(r#"! { dg-options "-w" }"#, Language::Fortran);
        assert_eq!(fortran.options, ["-O2", "-w"]);
    }

    #[test]
    fn reads_what_a_run_needs() {
        let source = r#"// { dg-set-target-env-var OMP_PLACES "{0,1},!{1}" }
                        // { dg-additional-sources "a.c b.c" }
                        // { dg-shouldfail "why" }
                        // { dg-output "one\n" }
                        // Prose may mention dg-output { freely }.
                        // { dg-output "two" }"#;
        let directives = parse(source, Language::C);
        let places = ("OMP_PLACES".to_owned(), "{0,1},!{1}".to_owned());
        assert_eq!(directives.environment, [places]);
        assert_eq!(directives.additional_sources, ["a.c", "b.c"]);
        assert!(directives.should_fail);
        assert_eq!(directives.output, "one\ntwo");
        assert_eq!(directives.skip, None);
    }

    #[test]
    fn says_why_a_test_is_skipped() {
        for (directive, reason) in [
            ("dg-do link", Some("is not a run test")),
            ("dg-do run { target { ia32 } }", Some("needs ia32")),
            ("dg-require-effective-target tls", None),
            ("dg-skip-if x { lp64 }", Some("asks to be skipped if lp64")),
            (r#"dg-skip-if "" { lp64 } { "*" } { "-O0" "-O2" }"#, None),
        ] {
            let directives = parse(&format!("// {{ {directive} }}"), Language::C);
            assert_eq!(directives.skip.as_deref(), reason, "{directive}");
        }
    }

    #[test]
    fn does_not_pass_over_an_unknown_directive() {
        assert!(Directives::parse("// { dg-novel 1 }", Language::C).is_err());
    }
}
