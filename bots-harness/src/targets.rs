//! Sets each of the project's performance targets beside its measured figure.

use crate::catalog::{self, MODELS, PRODUCERS, SHARED, SUITE};
use crate::results::{Results, RowResult, distinct};
use crate::runtime::{FLOOR, LIBGOMP, RECORDED, STEAL};
use crate::statistics::{Ratio, geometric_mean};
use crate::table::Table;
use crate::units::{self, MEBIBYTE, mebibytes, percent, times};

/// A row is lost when its whole interval lies below this.
const PARITY: f64 = 0.97;

#[derive(Clone, Copy)]
enum Goal {
    AtLeast(f64),
    AtMost(f64),
}
use Goal::{AtLeast, AtMost};

/// A measured value, and what to say after it: its interval, or the row that it comes from.
type Figure = (f64, String);

struct Summary<'a> {
    results: &'a Results,
    table: Table,
}

/// A target is listed only if all its rows were run, at full size and with default settings.
pub fn table(results: &Results) -> Table {
    let table = Table::new("Targets", &["figure", "target", "measured", "verdict"], &[]);
    let mut summary = Summary { results, table };
    let is_sweep = distinct(results.rows.iter().map(|row| &row.name)).len() < results.rows.len();
    if !results.small && results.variables.is_empty() && !is_sweep {
        summary.speed();
        summary.losses();
        summary.recording();
        summary.resources();
    }
    summary.table
}

fn names_in(group: &str) -> Vec<String> {
    let rows = catalog::rows().into_iter().filter(|row| row.group == group);
    rows.map(|row| row.name).collect()
}

fn to_fastest_peer(row: &RowResult) -> Option<Ratio> {
    row.runtime(STEAL)?.ratio
}

/// The time on `above` over the time on `below`.
fn quotient(row: &RowResult, above: &str, below: &str) -> Option<Ratio> {
    Ratio::of(
        &row.runtime(below)?.samples,
        &[&row.runtime(above)?.samples],
    )
}

fn peak(row: &RowResult, runtime: &str) -> Option<f64> {
    row.runtime(runtime)?.peak_bytes
}

fn figure(row: &RowResult, runtime: &str, name: &str) -> Option<f64> {
    row.runtime(runtime)?.figures.get(name).copied()
}

fn with_interval(ratio: Ratio) -> Figure {
    let text = units::ratio(ratio);
    let interval = text.split_once(' ').map(|(_, interval)| interval);
    (ratio.value, interval.unwrap_or_default().to_owned())
}

impl Summary<'_> {
    fn speed(&mut self) {
        let on_libgomp = |row: &RowResult| quotient(row, LIBGOMP, STEAL);
        let over_floor = |row: &RowResult| quotient(row, STEAL, FLOOR);
        self.ratio("fib, against libgomp", AtLeast(40.0), "fib", on_libgomp);
        self.ratio("fib", AtLeast(60.0), "fib", to_fastest_peer);
        let title = "fib on one thread, time over the floor's";
        self.ratio(title, AtMost(1.5), "fib-1-thread", over_floor);

        let mut nine = names_in(SUITE);
        nine.retain(|name| name != "fib");
        self.mean("the other nine task programs, geometric mean", 2.0, &nine);
        for (title, factor, row) in [
            ("tasks of 1.5 µs with dependences", 2.0, "task-depend"),
            ("taskloop pieces of 0.25 µs", 2.0, "task-loop"),
            ("schedule(dynamic), iterations of 20 ns", 1.0, "dynamic"),
        ] {
            self.ratio(title, AtLeast(factor), row, to_fastest_peer);
        }
        let four = ["parallel", "barrier", "reduction", "critical"].map(String::from);
        let title = "parallel, barrier, reduction and critical, geometric mean";
        self.mean(title, 1.2, &four);

        let ratio = |row: &RowResult| Some(to_fastest_peer(row)?.value);
        self.worst(
            "shared machines",
            AtLeast(1.0),
            times,
            &names_in(SHARED),
            ratio,
        );
        let late = |row: &RowResult| Some(figure(row, STEAL, "time_over_ideal")? - 1.0);
        let title = "models of large teams, time beyond the ideal schedule";
        self.worst(title, AtMost(0.15), percent, &names_in(MODELS), late);
    }

    fn losses(&mut self) {
        let high = |row: &RowResult| Some(to_fastest_peer(row)?.interval?[1] < PARITY);
        self.count(
            &format!("rows with an interval wholly below {PARITY}×"),
            high,
        );
        let heavy = |row: &RowResult| {
            let (ours, theirs) = (peak(row, STEAL)?, peak(row, LIBGOMP)?);
            Some(ours > (1.1 * theirs).max(theirs + 8.0 * MEBIBYTE))
        };
        let title = "rows whose peak memory exceeds libgomp's by 10% and 8 MiB";
        self.count(title, heavy);
    }

    fn recording(&mut self) {
        let overhead = |row: &RowResult| quotient(row, RECORDED, STEAL);
        let title = "tasks of 10 µs, recorded time over unrecorded";
        self.ratio(title, AtMost(1.03), "record-10us", overhead);
        let lead = |row: &RowResult| quotient(row, LIBGOMP, RECORDED);
        let title = "recorded fib(34), against unrecorded libgomp";
        self.ratio(title, AtLeast(20.0), "record-fib", lead);

        let size = |row: &RowResult| figure(row, RECORDED, "trace_bytes");
        let megabytes = |bytes| format!("{} MB", units::number(bytes / 1e6));
        let title = "recorded fib(34), trace size";
        self.worst(title, AtMost(20e6), megabytes, &["record-fib".into()], size);
        let memory =
            |row: &RowResult| Some((peak(row, RECORDED)? - peak(row, STEAL)?) / row.threads as f64);
        let (title, rows) = ("recording's memory per thread", names_in("recording"));
        self.worst(title, AtMost(4.0 * MEBIBYTE), mebibytes, &rows, memory);
    }

    fn resources(&mut self) {
        let (title, rows) = ("huge producers, peak memory", names_in(PRODUCERS));
        let memory = |row: &RowResult| peak(row, STEAL);
        self.worst(title, AtMost(64.0 * MEBIBYTE), mebibytes, &rows, memory);
        let busy = |row: &RowResult| figure(row, STEAL, "worker_cpu_share");
        let title = "regions 20 ms apart, a worker's use of its core";
        self.worst(title, AtMost(0.1), percent, &["idle-20ms".into()], busy);
        let asleep = |row: &RowResult| figure(row, STEAL, "worker_asleep_share");
        let title = "regions 200 µs apart, gaps in which a worker sleeps";
        self.worst(title, AtMost(0.1), percent, &["idle-200us".into()], asleep);
    }

    fn add(&mut self, title: &str, goal: Goal, format: fn(f64) -> String, figure: Option<Figure>) {
        let Some((value, remark)) = figure else {
            return;
        };
        let (target, met) = match goal {
            AtLeast(limit) => (format!("≥ {}", format(limit)), value >= limit),
            AtMost(limit) => (format!("≤ {}", format(limit)), value <= limit),
        };
        let measured = format!("{} {remark}", format(value));
        let verdict = if met { "met" } else { "MISSED" };
        let line = [title, &target, measured.trim_end(), verdict];
        self.table.rows.push(line.map(str::to_owned).into());
    }

    fn values(&self, rows: &[String], of: impl Fn(&RowResult) -> Option<f64>) -> Option<Vec<f64>> {
        rows.iter()
            .map(|name| of(self.results.row(name)?))
            .collect()
    }

    fn ratio(&mut self, title: &str, goal: Goal, row: &str, of: fn(&RowResult) -> Option<Ratio>) {
        let ratio = self.results.row(row).and_then(of);
        self.add(title, goal, times, ratio.map(with_interval));
    }

    fn mean(&mut self, title: &str, factor: f64, rows: &[String]) {
        let ratios = self.values(rows, |row| Some(to_fastest_peer(row)?.value));
        let mean = ratios.map(|ratios| (geometric_mean(&ratios), String::new()));
        self.add(title, AtLeast(factor), times, mean);
    }

    fn worst(
        &mut self,
        title: &str,
        goal: Goal,
        format: fn(f64) -> String,
        rows: &[String],
        of: fn(&RowResult) -> Option<f64>,
    ) {
        let values = self.values(rows, of).unwrap_or_default();
        let worst = values.into_iter().zip(rows).max_by(|a, b| match goal {
            AtLeast(_) => b.0.total_cmp(&a.0),
            AtMost(_) => a.0.total_cmp(&b.0),
        });
        let remark = |name| match rows.len() {
            1 => String::new(),
            _ => format!("at worst ({name})"),
        };
        let figure = worst.map(|(value, name)| (value, remark(name)));
        self.add(title, goal, format, figure);
    }

    /// Counts the rows that `offends`, among those for which it can tell.
    fn count(&mut self, title: &str, offends: fn(&RowResult) -> Option<bool>) {
        let rows = self.results.rows.iter();
        let judged = rows.clone().filter_map(offends).count();
        let offenders = rows.filter(|row| offends(row) == Some(true));
        let names: Vec<&str> = offenders.map(|row| &*row.name).collect();
        let colon = if names.is_empty() { "" } else { ": " };
        let remark = format!("of {judged}{colon}{}", names.join(", "));
        let figure = (judged > 0).then_some((names.len() as f64, remark));
        self.add(title, AtMost(0.0), |count| count.to_string(), figure);
    }
}
