// The page of an MPI job.

import { findingList, tiles } from "#cards";
import { facts, html, section } from "#dom";
import {
  baseName,
  commandLine,
  count,
  counted,
  percent,
  seconds,
  shortCommand,
  siteKind,
} from "#format";
import { functionsTab } from "#functions-tab";
import { hotSpots } from "#hot-spots";
import { State } from "#state";
import { names, numbers, table } from "#table";
import { tabbedPage } from "#tabs";
import { unpackTimeline } from "#timeline";
import { timelineTab } from "#timeline-tab";

/** @import { Recorded } from "#timeline" */
/** @import { Efficiency, JobReport } from "./report.d.ts" */
/** @typedef {{job: JobReport, sites: string[], sample_notices: string[], recorded: Recorded}} JobData */

/** @param {Efficiency} factors */
function efficiency(factors) {
  const openmp =
    `Outside MPI: serial code ${percent(factors.openmp_serial)} × balance ` +
    `${percent(factors.openmp_balance)} × scheduling ${percent(factors.openmp_scheduling)}.`;
  return tiles([
    [
      "Parallel efficiency",
      percent(factors.parallel),
      "The share of all threads' time that is work. It is the product of the other three.",
    ],
    ["Load balance", percent(factors.load_balance), "Loses the wait for the busiest rank."],
    ["Communication", percent(factors.communication), "Loses the busiest rank's time in MPI."],
    ["OpenMP", percent(factors.openmp), openmp],
  ]);
}

/**
 * @param {State} state
 * @param {JobReport} job
 */
function overviewTab(state, job) {
  const ranks = table("Ranks", job.ranks, [
    numbers("Rank", (row) => row.rank, String),
    { title: "Host", cell: (row) => row.host },
    numbers("CPUs", (row) => row.cpus.length, count),
    numbers("Threads", (row) => row.threads, count),
    numbers("Outside MPI", (row) => row.seconds - row.mpi_seconds, seconds),
    numbers("In MPI", (row) => row.mpi_seconds, seconds, "With no thread at work"),
    numbers("Work", (row) => row.work_seconds, seconds, "Of all its threads"),
    numbers("Calls", (row) => row.mpi_calls, count),
    numbers("Bytes sent", (row) => row.sent_bytes, count),
  ]);
  return html(
    "div",
    { class: "document" },
    facts([
      ["Command", html("code", {}, commandLine(job.command))],
      ["Folder", html("code", {}, job.folder)],
      ["Job", `${counted(job.size, "rank")}, with ${counted(job.threads, "thread")}`],
      ["Parallel time", seconds(job.parallel_seconds)],
    ]),
    job.efficiency && efficiency(job.efficiency),
    section("Findings", findingList(job.findings)),
    hotSpots(state),
    section("Ranks", ranks),
  );
}

/** @param {JobReport} job */
function sitesTab(job) {
  const sites = table("Sites", job.sites, [
    names("Site", (row) => row.name),
    { title: "Kind", cell: (row) => siteKind(row.kind) },
    numbers("All ranks", (row) => row.seconds, seconds, "Time in its code, or in the MPI call"),
    numbers("Most", (row) => row.max_seconds, seconds, "On any one rank"),
    numbers("On rank", (row) => row.max_rank, String),
    numbers("Calls", (row) => (row.kind === "mpi" ? row.calls : null), count),
    numbers("Bytes", (row) => (row.kind === "mpi" ? row.bytes : null), count),
  ]);
  return html("div", { class: "document" }, section("Sites", sites));
}

/** @param {JobData} data */
export async function jobPage({ job, sites, sample_notices, recorded }) {
  const state = new State(await unpackTimeline(recorded, ["", ...sites.slice(1)]));
  return tabbedPage(
    state,
    shortCommand(job.command) || baseName(job.folder),
    {
      Overview: () => overviewTab(state, job),
      Timeline: () => timelineTab(state, recorded),
      Functions: () => functionsTab(state, recorded.sources),
      Sites: () => sitesTab(job),
    },
    sample_notices,
  );
}
