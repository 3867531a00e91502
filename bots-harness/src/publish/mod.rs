//! Writes the measured figures into the README and docs/performance.md.

mod figures;
mod page;

use std::path::Path;

use anyhow::{Result, ensure};

use self::page::Page;
use crate::catalog::{self, MODELS};
use crate::results::Results;
use crate::row::{self, Row};
use crate::runtime::{LIBGOMP, LIBGOMP16, LIBOMP, STEAL};
use crate::table::{Style, escape};
use crate::{files, plot, report};

/// The rows of the plot, which run at several team sizes.
pub const PLOTTED: [&str; 3] = ["fft", "uts", "stencil"];
const PLOT: &str = "docs/images/scaling.svg";

/// A marked section of a page: its name, and what makes its text.
type Section = (&'static str, fn(&Results) -> String);

const PAGES: [(&str, &[Section]); 2] = [
    (
        "README.md",
        &[("machine", machine), ("headline", figures::headline)],
    ),
    (
        "docs/performance.md",
        &[
            ("machine", machine),
            ("headline", figures::headline),
            ("losses", figures::losses),
            ("times", times),
            ("resources", figures::resources),
            ("models", figures::models),
        ],
    ),
];

/// The rows that the pages show, on the runtimes that they show.
pub fn rows() -> Result<Vec<Row>> {
    let mut rows = row::select(catalog::rows(), &[])?;
    for row in rows.iter_mut().filter(|row| row.only.is_empty()) {
        row.only = &[LIBGOMP, LIBGOMP16, LIBOMP, STEAL];
    }
    Ok(rows)
}

/// Finds a missing page or marker now, not minutes from now.
pub fn check_pages(root: &Path) -> Result<()> {
    fill_pages(root, |_| String::new()).map(drop)
}

/// Changes nothing unless every row is there.
pub fn write(root: &Path, results: &Results) -> Result<()> {
    let published = rows()?;
    for Row { name, .. } in &published {
        ensure!(results.row(name).is_some(), "the results lack {name}");
    }
    // A plotted row is there at several team sizes, the usual one first.
    let usual = published.iter().filter_map(|row| results.row(&row.name));
    let usual = results.with_rows(usual);
    let pages = fill_pages(root, |(_, text)| text(&usual))?;
    let plotted = (results.rows.iter()).filter(|row| PLOTTED.contains(&&*row.name));
    files::write(&root.join(PLOT), &plot::svg(&results.with_rows(plotted))?)?;
    pages.iter().try_for_each(Page::save)
}

fn fill_pages(root: &Path, text: impl Fn(&Section) -> String) -> Result<Vec<Page>> {
    let fill = |(path, sections): (&str, &[Section])| {
        let mut page = Page::load(root.join(path))?;
        for section in sections {
            page.replace(section.0, &text(section))?;
        }
        Ok(page)
    };
    PAGES.into_iter().map(fill).collect()
}

fn machine(results: &Results) -> String {
    let conditions = escape(&report::conditions(results), Style::Markdown);
    format!("Measured on {conditions}.")
}

fn times(results: &Results) -> String {
    // These rows are there for another figure than their time.
    let others = [catalog::IDLE, catalog::RECORDING, MODELS];
    let timed = (results.rows.iter()).filter(|row| !others.contains(&&*row.group));
    report::times(&results.with_rows(timed)).body(Style::Markdown)
}
