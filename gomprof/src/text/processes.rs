//! The table of a run's processes.

use super::{command_line, shorten, table};
use crate::report::{Process, Report, json_name};
use crate::units::{count, duration};

/// How many rows the report has.
pub const FEW: usize = 8;
const COMMAND_WIDTH: usize = 22;

/// With more than `most`, it lists the run's own, those that did not finish and those with most work.
pub fn render(report: &Report, most: usize) -> String {
    if report.processes.len() < 2 {
        return String::new();
    }
    let mut listed = Vec::from_iter(report.processes.iter().enumerate());
    let rank = |it: &Process| (it.pid != report.pid, it.finished);
    listed.sort_by(|(_, a), (_, b)| {
        (rank(a).cmp(&rank(b))).then(b.work_seconds.total_cmp(&a.work_seconds))
    });
    let rest = listed.split_off(most.min(listed.len()));
    listed.sort_by_key(|it| it.0);
    let sum = |of: fn(&Process) -> f64| duration(rest.iter().map(|it| of(it.1)).sum());
    let rest = (!rest.is_empty()).then(|| {
        vec![
            format!("{} more", count(rest.len() as u64)),
            String::new(),
            count(
                rest.iter()
                    .map(|it| it.1.region_count)
                    .fold(0, u64::saturating_add),
            ),
            String::new(),
            String::new(),
            sum(|it| it.work_seconds),
            sum(|it| it.cpu_seconds),
            String::new(),
            "in `report --sites`".into(),
        ]
    });
    let headings = "<Process|<threads|regions|start|elapsed|work|CPU time|<end|<command";
    let rows = listed.iter().map(|it| row(it.1)).chain(rest);
    table(&Vec::from_iter(headings.split('|')), rows)
}

fn row(process: &Process) -> Vec<String> {
    let (first, mut command) = (process.first_lane, process.command.clone());
    if let Some(program) = command.first_mut() {
        *program = crate::sites::file_name(program).into();
    }
    vec![
        process.pid.to_string(),
        match process.lane_count {
            0 => "-".into(),
            1 => format!("#{first}"),
            lanes => format!("#{first}-{}", first + lanes - 1),
        },
        count(process.region_count),
        duration(process.start_seconds),
        duration(process.elapsed_seconds),
        duration(process.work_seconds),
        duration(process.cpu_seconds),
        json_name(process.end),
        shorten(&command_line(&command), COMMAND_WIDTH),
    ]
}
