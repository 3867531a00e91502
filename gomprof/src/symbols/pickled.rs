//! Finds the file of a function that a worker has been sent by value.
//!
//! cloudpickle, which joblib uses for a script's own functions, keeps only their names and lines.

use super::is_users_python;
use instr::stacks::Scripted;
use instr::{Position, Trace};
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What such a function has in place of its file.
pub const PICKLED_FILE: &str = "<dynamic-code>";
/// A larger file is not searched.
const SOURCE_LIMIT: u64 = 4 << 20;

/// The user's files of Python that a run is known to have.
#[derive(Default)]
pub struct Scripts {
    in_stacks: BTreeSet<String>,
    in_commands: BTreeSet<String>,
    /// Each file once, with its lines.
    sources: OnceCell<Vec<(String, Vec<String>)>>,
}

impl Scripts {
    pub fn add_stacks(&mut self, trace: &Trace) {
        let lines = (trace.positions().iter()).filter(|it| Scripted::at(it.0).is_some());
        for at in lines.filter_map(|it| Position::parse(&it.1)) {
            if is_users_python(at.file, at.function) && !self.in_stacks.contains(at.file) {
                self.in_stacks.insert(at.file.into());
            }
        }
    }

    pub fn add_command(&mut self, words: &[String]) {
        let scripts = words.iter().filter(|it| it.ends_with(".py"));
        let paths = scripts.filter_map(|it| std::path::absolute(it).ok());
        (self.in_commands).extend(paths.map(|it| it.to_string_lossy().into()));
    }

    /// The only one in which that line lies in that function.
    pub fn file_of(&self, function: &str, line: u32) -> Option<&str> {
        let sources = self.sources.get_or_init(|| self.read()).iter();
        let mut found = sources.filter(|it| lies_in(&it.1, line, function) == Some(true));
        let (first, second) = (found.next()?, found.next());
        second.is_none().then_some(&first.0)
    }

    /// A file keeps the spelling that stacks have, so that its sites are those of other processes.
    fn read(&self) -> Vec<(String, Vec<String>)> {
        let mut names = BTreeMap::new();
        for name in self.in_commands.iter().chain(&self.in_stacks) {
            names.extend(Path::new(name).canonicalize().map(|path| (path, name)));
        }
        let read = |(path, name): (&std::path::PathBuf, &&String)| {
            let metadata = path.metadata().ok()?;
            (metadata.is_file() && metadata.len() <= SOURCE_LIMIT).then_some(())?;
            let bytes = std::fs::read(path).ok()?;
            let text = String::from_utf8_lossy(&bytes);
            Some((name.to_string(), text.lines().map(String::from).collect()))
        };
        names.iter().filter_map(read).collect()
    }
}

/// `function` is a qualified name, as in `Model.fit.<genexpr>`.
fn lies_in(source: &[String], line: u32, function: &str) -> Option<bool> {
    let (own, above) = source.get(..line as usize)?.split_last()?;
    let Some(name) = function.rsplit('.').find(|it| !it.starts_with('<')) else {
        let keyword = if function == "<lambda>" {
            "lambda"
        } else {
            "for "
        };
        return Some(own.contains(keyword));
    };
    // Each block that the line lies in is indented less than the last.
    let mut depth = usize::MAX;
    for text in above.iter().chain([own]).rev() {
        let code = text.trim_start();
        let indent = text.len() - code.len();
        let words = code.strip_prefix("async ").unwrap_or(code);
        let defined = words.strip_prefix("def ");
        let is_definition = defined.is_some() || words.starts_with("class ");
        if indent < depth && (is_definition || depth == usize::MAX) {
            if defined.and_then(|it| it.split(['(', '[', ' ']).next()) == Some(name) {
                return Some(true);
            }
            depth = indent;
        }
    }
    Some(false)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_lies_in_the_definitions_around_it() {
        let source = "def other():
    pass
class Model:
    async def fit(
        self,
    ):
        def inner(): pass
        return sum(x for x in self)
work = lambda x: x";
        let source = Vec::from_iter(source.lines().map(String::from));
        for (line, function, expected) in [
            (2, "other", true),
            (2, "oth", false),
            (7, "Model.fit.<locals>.inner", true),
            (8, "Model.fit", true),
            (8, "Model.fit.<locals>.<genexpr>", true),
            (8, "<genexpr>", true),
            (8, "inner", false),
            (8, "other", false),
            (8, "<lambda>", false),
            (9, "<lambda>", true),
            (9, "other", false),
            (10, "other", false),
        ] {
            let found = super::lies_in(&source, line, function) == Some(true);
            assert_eq!(found, expected, "{line} in {function}");
        }
    }
}
