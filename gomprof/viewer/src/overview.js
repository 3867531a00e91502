// The Overview tab: the report that the terminal prints.

import { booksBar, booksBars, termsUsed, totalOf } from "#books";
import { findingList, isOfPlace, tiles, verdictText } from "#cards";
import { deviceSections } from "#devices";
import { facts, html, link, remark, section } from "#dom";
import { commandLine, count, counted, moment, percent, seconds, times } from "#format";
import { hotSpots } from "#hot-spots";
import { siteLink } from "#links";
import { labelled } from "#palette";
import { processSection } from "#processes";
import { scaling } from "#scaling";
import { names, numbers, table } from "#table";

/** @import { Term } from "#books" */
/** @import { Tile } from "#cards" */
/** @import { RunData } from "#run" */
/** @import { State } from "#state" */
/** @import { Report } from "./report.d.ts" */

const MOST_THREAD_BARS = 16;
const MOST_NAMED_THREADS = 4;

/**
 * @param {number} from
 * @param {number} to
 */
function rangeOfSeconds(from, to) {
  return { from: Math.round(from * 1e9), to: Math.round(to * 1e9) };
}

/**
 * @param {Report} report
 * @returns {Tile[]}
 */
function speedupTiles(report) {
  const { unrecorded_speedup: speedup, extra_parallel_computation: extra } = report;
  if (speedup === null) {
    const how = "Needs the sequential time: record with gomprof run --baseline.";
    return report.process_speedup === null
      ? [["Speedup", times(null), how]]
      : [["Speedup", times(report.process_speedup), "Of the whole process, over one thread."]];
  }
  const recorded = times(report.speedup);
  const asRecorded = recorded === times(speedup) ? "" : ` As recorded, it was ${recorded}.`;
  const { process_speedup: whole } = report;
  const ofProcess = whole === null ? "" : ` The whole process gained ${times(whole)}.`;
  const descheduled = report.cpu.extra_off_cpu_seconds ?? 0;
  const offCpu =
    descheduled > 0 ? ` For ${seconds(descheduled)} of it, threads were off the CPU.` : "";
  return [
    [
      "Speedup",
      (report.sequential_is_estimate ? "≈ " : "") + times(speedup),
      `Sequential time over parallel time. ${count(report.threads)}× would be ideal.` +
        asRecorded +
        ofProcess,
    ],
    [
      "Extra parallel computation",
      percent(extra),
      `Work beyond the sequential version's.${offCpu}`,
    ],
  ];
}

/**
 * @param {Report} report
 * @param {boolean} isTypical Whether the overhead is that of most tasks.
 * @returns {Tile[]}
 */
function taskTiles(
  { tasks, cutoff_rate, average_task_seconds, task_overhead: overhead },
  isTypical,
) {
  if (tasks.created === 0) return [];
  return [
    [
      "Run-time cut-off",
      percent(cutoff_rate),
      "Tasks that the runtime chose to run in place, rather than queue.",
    ],
    [
      "Average task time",
      seconds(average_task_seconds),
      "A task's own time, without the tasks within it." +
        (isTypical && overhead !== null ? ` Task overhead is ${percent(overhead)}.` : ""),
    ],
  ];
}

/** @param {RunData} data */
function metrics({ report, is_task_overhead_typical }) {
  /** @type {Tile} */
  const synchronization = [
    "Synchronization overhead",
    percent(totalOf(report.sync_overhead)),
    "Threads' time spent at queues, barriers, taskwaits and locks.",
  ];
  return section(
    "Metrics",
    tiles([
      ...speedupTiles(report),
      synchronization,
      ...taskTiles(report, is_task_overhead_typical),
    ]),
  );
}

/** @param {Report} report */
function runFacts(report) {
  const { tasks, sequential_source: source } = report;
  const how = {
    marks: "between the program's marks",
    regions: "in parallel regions",
    baseline: "on one thread",
  };
  /** @type {(value: string, remark: string | null) => import("#dom").Child} */
  const noted = (value, remark) => [
    value,
    remark && html("span", { class: "muted" }, ` ${remark}`),
  ];
  const place = [report.host, report.rank !== null && `rank ${report.rank}`];
  const { length: processes } = report.processes;
  const team = [
    processes > 1 && `at once in ${counted(processes, "process")}`,
    report.scheduler && `with the ${report.scheduler} scheduler`,
  ];
  const run = facts([
    ["Command", report.command.length > 0 && html("code", {}, commandLine(report.command))],
    ["Trace", html("code", {}, report.file)],
    ["Ran on", place.filter(Boolean).join(", ")],
    ["Threads", noted(count(report.threads), team.filter(Boolean).join(", "))],
  ]);
  const made = `${count(tasks.enqueued)} queued, ${count(tasks.immediate)} in place`;
  const bound = report.parallelism_is_lower_bound ? "at most " : "";
  const span = `of which ${bound}${seconds(report.span_seconds)} is on the critical path`;
  const timing = facts([
    ["Sequential time", source && noted(seconds(report.sequential_seconds), how[source])],
    ["Parallel time", noted(seconds(report.parallel_seconds), how[report.parallel_source])],
    ["Serial code", report.serial_seconds > 0 && seconds(report.serial_seconds)],
    ["Work", report.parallelism !== null && noted(seconds(report.work_seconds), span)],
    ["Tasks", tasks.created > 0 && noted(count(tasks.created), `(${made})`)],
    ["Total task time", tasks.created > 0 && seconds(tasks.total_seconds)],
  ]);
  return section("The run", html("div", { class: "columns" }, run, timing));
}

/**
 * @param {State} state
 * @param {Report} report
 */
function findings(state, report) {
  /** @param {Report["findings"][number]} finding */
  const interaction = (finding) => {
    const { site, from_seconds, to_seconds } = finding;
    const range = rangeOfSeconds(from_seconds, to_seconds);
    const click =
      range.from < range.to && state.reaches(range) ? () => state.showRange(range) : undefined;
    const actions = [
      click && link("Show an example on the timeline", click),
      site > 0 &&
        isOfPlace(finding) &&
        link("Show the site", () => state.jump({ tab: "sites", site })),
    ];
    return { click, actions };
  };
  return section(
    "Findings",
    findingList(report.findings, { verdict: report.verdict, interaction }),
  );
}

/**
 * @param {State} state
 * @param {Report} report
 * @param {Term[]} terms
 */
function whereTimeWent({ timeline }, { books, lanes, thread_seconds: total }, terms) {
  const threads = lanes
    .map((lane, at) => ({
      label: timeline.lanes[at].label,
      group: timeline.lanes[at].group,
      books: lane.books,
      figure: `${percent(lane.books.work / totalOf(lane.books))} work`,
    }))
    .filter((row) => totalOf(row.books) > 0);
  const open = threads.length <= MOST_THREAD_BARS;
  return section(
    "Where the threads' time went",
    booksBar(terms, books, total),
    table("Books", termsUsed(terms, [books]), [
      { title: "", cell: (term) => html("span", { class: "unbroken" }, labelled(term)) },
      numbers("Time", ({ key }) => books[key], seconds),
      numbers("Share", ({ key }) => books[key] / total, percent),
      { title: "", cell: ({ meaning }) => html("span", { class: "muted aside" }, meaning) },
    ]),
    threads.length > 1 &&
      html("details", { open }, html("summary", {}, "By thread"), booksBars(terms, threads)),
  );
}

/**
 * @param {State} state
 * @param {Report} report
 */
function regions(state, report) {
  const shortest = report.regions.reduce((least, row) => Math.min(least, row.elapsed_seconds), 1);
  /** @param {number} time */
  const at = (time) =>
    moment(time * 1e9, Math.max(shortest * 1e7, 1e3), report.elapsed_seconds * 1e9);
  /** @param {Report["regions"][number]} region */
  const show = (region) => {
    const range = rangeOfSeconds(region.start_seconds, region.end_seconds);
    return state.reaches(range) && link("Show", () => state.showRange(range));
  };
  const all = counted(report.region_count, "region");
  return section(
    "Parallel regions",
    report.regions.length < report.region_count &&
      remark(`The first ${count(report.regions.length)} of ${all}.`),
    table("Regions", report.regions, [
      names("Site", ({ site }) => siteLink(state, site)),
      numbers("Threads", (row) => row.threads, count),
      numbers("Start", (row) => row.start_seconds, at),
      numbers("End", (row) => row.end_seconds, at),
      numbers("Elapsed", (row) => row.elapsed_seconds, seconds),
      { title: "", cell: show },
    ]),
  );
}

/**
 * @param {State} state
 * @param {Report} report
 */
function unfinished(state, report) {
  const { lanes, kinds } = state.timeline;
  /** @param {Report["unfinished"][number]} row */
  const awaited = ({ awaited_lanes: others, holder_site: site }) => [
    others.length > MOST_NAMED_THREADS
      ? counted(others.length, "thread")
      : others.map((lane) => lanes[lane].label).join(", "),
    others.length > 0 && site !== null && [", which took it at ", siteLink(state, site)],
  ];
  return section(
    report.deadlock.length > 0
      ? `Deadlock: ${report.deadlock.map((lane) => lanes[lane].label).join(", ")}`
      : "Where each thread was when the trace ended",
    table("Unfinished", report.unfinished, [
      { title: "Thread", cell: ({ lane }) => lanes[lane].label },
      {
        title: "In",
        cell: ({ event }) => kinds.find(({ name }) => name === event)?.label ?? event,
      },
      names("Site", ({ site }) => siteLink(state, site)),
      numbers("Since", (row) => row.since_seconds, seconds),
      names("Waiting for", awaited),
    ]),
  );
}

/**
 * @param {State} state
 * @param {RunData} data
 * @param {Term[]} terms
 */
export function overviewTab(state, data, terms) {
  const { report, ending, prediction_remarks, busiest_sites } = data;
  const hasRun = report.thread_seconds > 0;
  const nothing = "The trace holds no parallel region, so there is nothing to measure.";
  const hasFindings = hasRun || report.devices.length > 0 || report.findings.length > 0;
  return html(
    "div",
    { class: "document" },
    verdictText(report.verdict),
    !hasFindings && html("p", { class: "verdict" }, nothing),
    report.unfinished.length > 0 && unfinished(state, report),
    ending && html("p", { class: "ending" }, ending.replace(/\n(?! {2}thread \d)\s*/g, " ")),
    hasFindings && findings(state, report),
    hotSpots(
      state,
      busiest_sites.map((site) => report.sites[site]),
    ),
    processSection(state, report),
    hasRun && [metrics(data), whereTimeWent(state, report, terms)],
    deviceSections(state, report),
    // A part of a run says little of how the whole would scale.
    report.finished && report.parallelism !== null && scaling(report, prediction_remarks),
    runFacts(report),
    report.regions.length > 0 && regions(state, report),
  );
}
