//! What `gomprof` prints for people. Text from a trace goes through [`printable`].

mod devices;
pub mod ending;
pub mod events;
pub mod functions;
pub mod job;
pub mod metrics;
mod processes;
pub mod sites;
pub mod study;
pub mod summary;
mod team_sizes;
pub mod tune;

use crate::report::{Finding, SiteKind, Verdict, json_name};
use crate::units::{duration, printable};
use comfy_table::{CellAlignment, Table, presets};

const WIDTH: usize = 100;
/// Longer names lose their middle in tables, which is past the function's name in a site's.
const NAME_WIDTH: usize = 66;

/// Columns whose heading starts with `<` are aligned left, and the others right.
fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(headings.iter().map(|it| it.trim_start_matches('<')));
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((2, 0));
        if !heading.starts_with('<') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

fn shorten(text: &str, width: usize) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= width {
        return text.into();
    }
    let (head, tail) = (width / 2, characters.len() + 1 - width / 2);
    let kept = characters[..head].iter().chain(&['…']);
    kept.chain(&characters[tail..]).collect()
}

/// Wraps `text` beside `label`.
fn paragraph(label: &str, text: &str) -> String {
    let indent = " ".repeat(label.len());
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(label)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(&printable(text), options) + "\n"
}

/// A labelled line of the report.
fn line(label: &str, text: &str) -> String {
    paragraph(&format!("{label:<19}"), text)
}

fn or_dash<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or("-".into(), show)
}

fn kind_name(kind: SiteKind) -> String {
    match kind {
        _ if kind.is_serial() => "serial".into(),
        _ => json_name(kind),
    }
}

fn notes(notices: &[String]) -> String {
    notices.iter().map(|it| paragraph("Note: ", it)).collect()
}

fn findings(findings: &[Finding], verdict: &Verdict) -> String {
    if findings.is_empty() && verdict.is_unexplained {
        return "Findings: the loss is unexplained. It matches no fault that gomprof knows.\n"
            .into();
    }
    list_findings(
        findings
            .iter()
            .map(|it| (it.kind, it.gain_seconds, &it.message)),
    )
}

/// Each has a kind, a gain and a message.
fn list_findings<'a, K: serde::Serialize>(
    findings: impl ExactSizeIterator<Item = (K, f64, &'a String)>,
) -> String {
    if findings.len() == 0 {
        return "Findings: none. No known fault costs a tenth of the run.\n".into();
    }
    let item = |((kind, gain, message), number): ((K, f64, &String), u32)| {
        let kind = json_name(kind).replace('_', " ");
        let gain = duration(gain);
        let text = format!("[{kind}, gain {gain}] {message}");
        paragraph(&format!("  {number}. "), &text)
    };
    let items: String = findings.zip(1..).map(item).collect();
    format!("Findings\n{items}")
}

fn command_line(command: &[String]) -> String {
    let words = command.iter().map(String::as_str);
    let line = shlex::try_join(words).unwrap_or_else(|_| command.join(" "));
    shorten(&printable(&line), WIDTH - 20)
}
