//! Makes a large job out of copies of a small halo exchange, and times its report.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use instr::event::Kind;
use instr::{Process, Trace, Writer};

use crate::process::execute;
use crate::table::Table;
use crate::{progress, units};

/// The tag of the messages that `halo.c` sends to the next rank.
const TO_NEXT: u64 = 0;

pub fn measure(gomprof: &Path, job: &Path, ranks: u32, timeout: Duration) -> Result<Table> {
    let open = |rank| Trace::open(job.join(format!("rank-{rank}.gomptrace")));
    let real_ranks = open(0)?
        .process()
        .ranks
        .context("the launcher gave no size")?;
    let originals = (0..real_ranks).map(open).collect::<Result<Vec<_>, _>>()?;
    // Whole copies of the ring keep every message after its send.
    let ranks = ranks.next_multiple_of(real_ranks);
    let folder = job.with_extension("replicated");
    fs::create_dir(&folder)?;
    let (bar, mut records, mut bytes) = (progress::bar("copying", ranks as usize), 0, 0);
    for (rank, original) in (0..ranks).zip(originals.iter().cycle()) {
        let path = folder.join(format!("rank-{rank}.gomptrace"));
        records += copy(original, &path, rank, ranks)?;
        bytes += path.metadata()?.len();
        bar.inc(1);
    }
    bar.finish_and_clear();

    let mut report = Command::new(gomprof);
    report.args(["report", "--json"]).arg(&folder);
    let outcome = execute(report, timeout).context("gomprof report")?;
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout)?;
    let reported = report["ranks"].as_array().map_or(0, Vec::len);
    ensure!(
        reported == ranks as usize,
        "the report has {reported} ranks"
    );
    let columns = ["ranks", "records", "traces", "messages", "time", "memory"];
    let mut table = Table::new("Report of replicated traces", &[], &columns);
    table.rows.push(vec![
        ranks.to_string(),
        records.to_string(),
        units::mebibytes(bytes as f64),
        report["messages"]["sent"].to_string(),
        units::duration(outcome.wall_seconds),
        units::mebibytes(outcome.peak_bytes),
    ]);
    Ok(table)
}

/// Returns the number of records. The copy's host says that it is one.
fn copy(original: &Trace, path: &Path, rank: u32, ranks: u32) -> Result<u64> {
    let process = Process {
        rank: Some(rank),
        ranks: Some(ranks),
        host: format!("replica-{rank}"),
        ..original.process().clone()
    };
    let mut copy = Writer::create(path, &process)?;
    for lane in original.lanes() {
        copy.add_lane(lane);
    }
    original.modules().iter().for_each(|it| copy.add_module(it));
    for (id, name) in (1..).map_while(|id: u32| Some((id, original.name(id.into())?))) {
        copy.add_name(id, name);
    }
    let (rank, ranks, mut count) = (u64::from(rank), u64::from(ranks), 0);
    for mut record in original.records() {
        let fields = &mut record.fields;
        match record.kind {
            Kind::MpiStart => (fields[1], fields[2]) = (rank, ranks),
            Kind::MpiSend | Kind::MpiReceive => {
                let is_next = (fields[1] == TO_NEXT) == (record.kind == Kind::MpiSend);
                fields[0] = (rank + if is_next { 1 } else { ranks - 1 }) % ranks;
            }
            _ => {}
        }
        copy.record(
            record.lane,
            record.nanoseconds,
            record.kind,
            record.phase,
            fields,
        );
        count += 1;
    }
    copy.finish()?;
    Ok(count)
}
