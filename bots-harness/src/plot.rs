//! Draws how each row scales with its team: one panel a row, one line a runtime.

use std::iter::successors;

use anyhow::{Result, ensure};
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::results::{Results, RowResult, distinct};
use crate::units;

const PANEL: (u32, u32) = (320, 240);
const COLUMNS: usize = 3;
const LEGEND_HEIGHT: u32 = 60;
const FONT: &str = "sans-serif";
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(230, 159, 0),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(0, 114, 178),
    RGBColor(86, 180, 233),
    RGBColor(204, 121, 167),
    RGBColor(0, 0, 0),
];
const SERIAL_COLOUR: RGBColor = RGBColor(150, 150, 150);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub fn svg(results: &Results) -> Result<String> {
    let timed = |row: &&RowResult| row.runtimes.iter().any(|r| r.seconds.is_some());
    let rows: Vec<&RowResult> = results.rows.iter().filter(timed).collect();
    let names = distinct(rows.iter().map(|row| &row.name));
    ensure!(!names.is_empty(), "there is no time to plot");
    let runtimes = results.runtime_names();
    let lines = names.len().div_ceil(COLUMNS);
    let size = (
        PANEL.0 * COLUMNS as u32,
        PANEL.1 * lines as u32 + LEGEND_HEIGHT,
    );
    let mut text = String::new();
    {
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (top, body) = page.split_vertically(LEGEND_HEIGHT);
        legend(&top, &runtimes, results.machine.cores)?;
        for (area, name) in body.split_evenly((lines, COLUMNS)).iter().zip(names) {
            let mut teams = rows.clone();
            teams.retain(|row| row.name == *name);
            teams.sort_by_key(|row| row.threads);
            panel(area, &teams, &runtimes)?;
        }
        page.present()?;
    }
    Ok(text)
}

fn coloured<'a>(runtimes: &[&'a str]) -> impl Iterator<Item = (&'a str, RGBColor)> {
    runtimes.iter().copied().zip(COLOURS.into_iter().cycle())
}

fn legend(area: &Area, runtimes: &[&str], cores: usize) -> Result<()> {
    let title = format!("Median time by number of threads, on {cores} cores. Lower is better.");
    area.draw(&Text::new(title, (20, 10), (FONT, 18)))?;
    let entries = coloured(runtimes).chain([("serial", SERIAL_COLOUR)]);
    for (x, (name, colour)) in (20..).step_by(120).zip(entries) {
        area.draw(&Rectangle::new([(x, 42), (x + 20, 45)], colour.filled()))?;
        area.draw(&Text::new(name, (x + 26, 37), (FONT, 16)))?;
    }
    Ok(())
}

/// Both axes are logarithmic, so that perfect scaling is a straight line.
fn panel(area: &Area, teams: &[&RowResult], runtimes: &[&str]) -> Result<()> {
    let serial = teams[0].serial_seconds;
    let all = teams.iter().flat_map(|row| &row.runtimes);
    let times = all.filter_map(|runtime| runtime.seconds).chain(serial);
    let low = times.clone().fold(f64::INFINITY, f64::min) / 1.2;
    let high = times.fold(0.0, f64::max) * 1.2;
    let sizes: Vec<f64> = teams.iter().map(|row| row.threads as f64).collect();
    let (left, right) = (sizes[0] / 1.1, sizes[sizes.len() - 1] * 1.1);

    let mut chart = ChartBuilder::on(area)
        .caption(&teams[0].name, (FONT, 17))
        .margin(10)
        .x_label_area_size(22)
        .y_label_area_size(58)
        .build_cartesian_2d(
            (left..right).log_scale().with_key_points(sizes),
            (low..high).log_scale().with_key_points(ticks(low, high)),
        )?;
    (chart.configure_mesh())
        .label_style((FONT, 14))
        .bold_line_style(BLACK.mix(0.1))
        .x_label_formatter(&|threads| threads.to_string())
        .y_label_formatter(&|&seconds| units::duration(seconds))
        .draw()?;
    if let Some(seconds) = serial {
        let ends = [(left, seconds), (right, seconds)];
        chart.draw_series(DashedLineSeries::new(ends, 5, 4, SERIAL_COLOUR.into()))?;
    }
    for (name, colour) in coloured(runtimes) {
        let point = |row: &&RowResult| Some((row.threads as f64, row.runtime(name)?.seconds?));
        let style = colour.filled().stroke_width(2);
        chart.draw_series(LineSeries::new(teams.iter().filter_map(point), style).point_size(3))?;
    }
    Ok(())
}

/// Round times between `low` and `high`, the fewer to a decade the wider the range.
fn ticks(low: f64, high: f64) -> Vec<f64> {
    let steps: &[f64] = match high / low {
        ..5.0 => &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0],
        ..100.0 => &[1.0, 2.0, 5.0],
        _ => &[1.0],
    };
    let decades = successors(Some(1e-9), |decade| Some(decade * 10.0));
    let ticks = decades.flat_map(|decade| steps.iter().map(move |step| step * decade));
    let ticks = ticks.skip_while(|&tick| tick < low);
    ticks.take_while(|&tick| tick <= high).collect()
}
