//! Weakens each ordering of the lock-free protocols in turn, and expects a loom model to fail.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::time::Instant;
use std::{env, fs};

/// Cargo's arguments for a test binary, and the filter that picks its models.
const MODELS: [(&[&str], &str); 3] = [
    (&["--package=libgomp-rs", "--test=loom"], ""),
    (&["--package=instr", "--lib"], "ring::"),
    (&["--package=host-process", "--lib"], "gate::models::"),
];
const PROTOCOL_DIR: &str = "libgomp-rs/src/sync";
/// The models replace this file with ordinary fences.
const UNMODELLED: &str = "membarrier.rs";
const OTHER_PROTOCOLS: [&str; 2] = ["instr/src/ring.rs", "host-process/src/fork/gate.rs"];
const ORDERINGS: [&str; 4] = ["Acquire", "Release", "AcqRel", "SeqCst"];

/// Each line has a file's name, a piece of a line in it, a change, and why no model can fail.
const SURVIVORS: &str = include_str!("survivors.txt");

#[derive(Clone)]
struct Model {
    binary: PathBuf,
    name: String,
}

impl Model {
    fn run(&self, request: &str) -> Output {
        let mut command = Command::new(&self.binary);
        command.args(["--exact", "--nocapture", &self.name]);
        command
            .env(weaken::VARIABLE, request)
            .env("RUST_BACKTRACE", "0");
        command.output().expect("the test binary starts")
    }
}

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    env::set_current_dir(root).expect("the workspace");
    let lines = lines_with_orderings();
    let changes = possible_changes();
    let (mut caught, mut explained, mut faults) = (0, 0, 0);
    for (place, code) in &lines {
        let here = changes
            .iter()
            .filter(|(change, _)| change.starts_with(place));
        if here.clone().next().is_none() {
            faults += 1;
            println!("NOT REACHED {place} {code}");
        }
        for (change, models) in here {
            let failed = models.iter().find(|it| !it.run(change).status.success());
            let (count, verdict) = match (failed, explanation(change, code)) {
                (Some(model), None) => (&mut caught, format!("fails {}", model.name)),
                (None, Some(reason)) => (&mut explained, format!("survives: {reason}")),
                (None, None) => (&mut faults, format!("SURVIVES: {code}")),
                (Some(_), Some(_)) => (&mut faults, "FAILS, BUT IS LISTED AS A SURVIVOR".into()),
            };
            *count += 1;
            println!("{change} {verdict}");
        }
    }
    println!("{caught} changes fail a model, {explained} are explained, {faults} need attention");
    ExitCode::from(u8::from(faults != 0))
}

/// Each line's `file:line:` and its code. They are read from the source, so that one which no model
/// reaches is not overlooked.
fn lines_with_orderings() -> Vec<(String, String)> {
    let entries = fs::read_dir(PROTOCOL_DIR).expect("the protocols' folder");
    let mut files: Vec<_> = entries.map(|entry| entry.expect("a file").path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
    files.retain(|file| !file.ends_with(UNMODELLED));
    files.sort();
    files.extend(OTHER_PROTOCOLS.map(PathBuf::from));
    let mut lines = Vec::new();
    for file in files {
        let text = fs::read_to_string(&file).expect("a source file");
        for (number, code) in (1..).zip(text.lines().map(str::trim)) {
            let is_statement = !code.starts_with("//") && !code.starts_with("use ");
            if is_statement && ORDERINGS.iter().any(|name| code.contains(name)) {
                lines.push((format!("{}:{number}:", file.display()), code.to_owned()));
            }
        }
    }
    lines
}

/// Each change, and the models that reach it, the quickest first.
fn possible_changes() -> BTreeMap<String, Vec<Model>> {
    let list = |model: Model| {
        let start = Instant::now();
        let output = model.run(weaken::LIST);
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            output.status.success(),
            "{} fails as it is:\n{log}",
            model.name
        );
        (start.elapsed(), model, log)
    };
    let mut runs: Vec<_> = MODELS.into_iter().flat_map(models).map(list).collect();
    runs.sort_by_key(|(time, ..)| *time);
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for (_, model, log) in &runs {
        for change in log
            .lines()
            .filter_map(|line| line.strip_prefix(weaken::PREFIX))
        {
            changes
                .entry(change.to_owned())
                .or_default()
                .push(model.clone());
        }
    }
    changes
}

fn models((arguments, filter): (&[&str], &str)) -> Vec<Model> {
    let mut cargo = Command::new(env!("CARGO"));
    let build = cargo
        .args(["test", "--no-run", "--color=never"])
        .args(arguments);
    let log = String::from_utf8(build.output().expect("cargo starts").stderr).expect("text");
    let binary = (log.lines().find(|line| line.contains("Executable")))
        .and_then(|line| line.split_once('(')?.1.strip_suffix(')'))
        .unwrap_or_else(|| panic!("the models do not build:\n{log}"));
    let list = Command::new(binary).args(["--list", filter]).output();
    let list = String::from_utf8(list.expect("the test binary starts").stdout).expect("text");
    let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
    let model = |name: &str| Model {
        binary: binary.into(),
        name: name.into(),
    };
    names.map(model).collect()
}

fn explanation(change: &str, code: &str) -> Option<&'static str> {
    SURVIVORS.lines().find_map(|line| {
        let [file, piece, step, reason] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("survivors.txt: not four fields: {line}");
        };
        let is_match = change.contains(&format!("/{file}:")) && change.ends_with(step);
        (is_match && code.contains(piece)).then_some(reason)
    })
}
