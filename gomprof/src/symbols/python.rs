//! The lines of Python and the spans in a trace's stacks.

use super::Symbols;
use super::pickled::PICKLED_FILE;
use crate::report::Location;
use instr::stacks::{IMPORT_FILE, Scripted};
use instr::{Position, Trace};
use rustc_hash::FxHashMap;

/// The attachment that gives notebooks' cells their names, as a JSON object by file.
pub const CELLS_TAG: &str = "gomprof.cells.1";

const LIBRARY_FOLDERS: [&str; 4] = [
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/lib64/python3",
];
/// Any other code with no file is a library's, which has made it up.
const PROMPTS: [&str; 3] = ["<stdin", "<python-input", "<ipython-input"];
/// The file of `python -c`, and also of the methods that libraries compile.
const COMMAND: &str = "<string>";
pub const TOP_LEVEL: &str = "<module>";

pub struct Python {
    cells: FxHashMap<String, String>,
    /// By their ids, less 1.
    names: Vec<String>,
}

impl Python {
    pub fn of(trace: &Trace) -> Self {
        let cells = trace.attachment(CELLS_TAG);
        let cells = cells.and_then(|json| serde_json::from_slice(json).ok());
        Self {
            cells: cells.unwrap_or_default(),
            names: (1..)
                .map_while(|id| trace.name(id).map(String::from))
                .collect(),
        }
    }
}

impl Symbols {
    /// The place of a line or span, which has no module. `None` for an address of code.
    pub fn scripted(&self, address: u64) -> Option<Location> {
        let place = match Scripted::at(address)? {
            Scripted::Line(address) => self.python_line(address),
            Scripted::Span(id) => {
                let name = self.python.names.get((id as usize).wrapping_sub(1));
                name.map(|name| Location {
                    function: Some(name.clone()),
                    ..Location::default()
                })
            }
        };
        Some(place.unwrap_or_default())
    }

    fn python_line(&self, address: u64) -> Option<Location> {
        let position = Position::parse(self.positions.text(address)?)?;
        let file = match position.file {
            PICKLED_FILE => self.scripts.file_of(position.function, position.line),
            file => self.python.cells.get(file).map(String::as_str),
        };
        Some(Location {
            function: Some(position.function.replace(".<locals>", "")),
            file: Some(file.unwrap_or(position.file).into()),
            line: (position.file != IMPORT_FILE).then_some(position.line),
            ..Location::default()
        })
    }
}

/// Whether a function of Python is its user's, and not a library's.
pub fn is_users_python(file: &str, function: &str) -> bool {
    match file.starts_with('<') {
        true if file == COMMAND => function == TOP_LEVEL,
        true => file == PICKLED_FILE || PROMPTS.iter().any(|it| file.starts_with(it)),
        false => !LIBRARY_FOLDERS.iter().any(|it| file.contains(it)),
    }
}

/// The index of the user's innermost frame among `frames`, which begin with the outermost.
pub fn users_frame<'a>(frames: impl Iterator<Item = &'a Location>) -> Option<usize> {
    let mut found = None;
    for (at, frame) in frames.enumerate().filter(|it| it.1.is_python()) {
        let (file, function) = (frame.file.as_deref()?, frame.function.as_deref()?);
        if is_users_python(file, function) {
            found = Some(at);
        } else if ["spawn.py", "forkserver.py"]
            .map(Some)
            .contains(&in_multiprocessing(file))
        {
            // The command that has started such a worker is not the user's.
            found = None;
        }
    }
    found
}

fn in_multiprocessing(file: &str) -> Option<&str> {
    Some(file.rsplit_once("/multiprocessing/")?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_frame_is_the_innermost_outside_libraries() {
        let users = |frames: &[(&str, &str)]| {
            let place = |&(file, function): &(&str, &str)| Location {
                function: Some(function.into()),
                file: Some(file.into()),
                ..Location::default()
            };
            users_frame(Vec::from_iter(frames.iter().map(place)).iter())
        };
        let (script, command) = (("/home/a/train.py", "main"), (COMMAND, TOP_LEVEL));
        let library = ("/env/lib/python3.12/site-packages/lib/base.py", "fit");
        let spawn = ("/usr/lib/python3.9/multiprocessing/spawn.py", "spawn_main");
        let made_up = [
            (COMMAND, "__init__"),
            ("<frozen importlib._bootstrap>", "_load"),
        ];
        assert_eq!(users(&[script, library, script, library]), Some(2));
        assert_eq!(users(&[command, made_up[0], made_up[1], library]), Some(0));
        assert_eq!(users(&[command, spawn, library]), None);
        assert_eq!(users(&[command, spawn, script]), Some(2));
    }
}
