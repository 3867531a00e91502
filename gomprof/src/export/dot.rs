//! The task graph by site, for Graphviz: solid edges create, and dashed ones are dependences.

use crate::report::{Report, SiteKind, ratio};
use crate::units::{count, duration, percent, printable};
use std::collections::BTreeSet;
use std::io::{self, Write};

/// Graphviz reads both backslashes and HTML entities within a quoted label.
fn escape(text: &str) -> String {
    let text = printable(text).replace('\\', "\\\\");
    text.replace('"', "\\\"").replace('&', "&amp;")
}

pub fn write(report: &Report, mut out: impl Write) -> io::Result<()> {
    writeln!(out, "digraph tasks {{")?;
    let regions = report.sites.iter().filter(|it| it.kind == SiteKind::Region);
    let mut nodes: BTreeSet<_> = regions.map(|site| site.id).collect();
    for site in &report.sites {
        let Some(tasks) = &site.tasks else { continue };
        nodes.insert(site.id);
        for (edges, style) in [(&tasks.created_by, "solid"), (&tasks.depends_on, "dashed")] {
            for edge in edges {
                nodes.insert(edge.site);
                let (from, to, label) = (edge.site, site.id, count(edge.count));
                writeln!(
                    out,
                    "  s{from} -> s{to} [label=\"{label}\", style={style}];"
                )?;
            }
        }
    }
    for site in nodes.into_iter().map(|id| report.site(id)) {
        writeln!(
            out,
            "  s{} [shape={}, label=\"{}\\n{} times, {} of work\\n{} of the span\"];",
            site.id,
            if site.tasks.is_some() {
                "ellipse"
            } else {
                "box"
            },
            escape(&site.name),
            count(site.count),
            duration(site.work_seconds),
            percent(ratio(site.span_seconds, report.span_seconds).unwrap_or(0.0)),
        )?;
    }
    writeln!(out, "}}")
}
