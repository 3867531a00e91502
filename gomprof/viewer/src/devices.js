// The devices of a run, and the sites that used them.

import { section } from "#dom";
import { UNKNOWN, count, percent, seconds, times, words } from "#format";
import { siteLink } from "#links";
import { names, numbers, table } from "#table";

/** @import { State } from "#state" */
/** @import { Column } from "#table" */
/** @import { DeviceWork, Report, Site } from "./report.d.ts" */

/** @param {DeviceWork} work */
function copySeconds(work) {
  return work.to_device.seconds + work.from_device.seconds + work.on_device.seconds;
}

/**
 * @param {State} state
 * @param {Report} report
 */
export function deviceSections(state, { devices, sites }) {
  const targets = sites.flatMap((site) => (site.target ? [{ site, ...site.target }] : []));
  const hybrids = targets.flatMap(({ site, hybrid }) => (hybrid ? [{ site, ...hybrid }] : []));
  /** @type {Column<{site: Site}>} */
  const name = names("Site", ({ site }) => siteLink(state, site.id));
  /** @type {Column<DeviceWork>[]} */
  const work = [
    numbers("Kernels", (row) => row.kernels, count),
    numbers("In kernels", (row) => row.kernel_seconds, seconds),
    numbers("Launching", (row) => row.launch_seconds, seconds),
    numbers("Copying", copySeconds, seconds),
    numbers("Bytes to", (row) => row.to_device.bytes, count),
    numbers("Bytes from", (row) => row.from_device.bytes, count),
  ];
  /** @type {<Row>(title: string, rows: Row[], columns: Column<Row>[]) => HTMLElement | false} */
  const group = (title, rows, columns) =>
    rows.length > 0 && section(title, table(title, rows, columns));
  return [
    group("Devices", devices, [
      { title: "Device", cell: (device) => `${device.number} ${device.name}` },
      ...work,
      numbers("Idle", (row) => row.idle_seconds / (row.span_seconds || 1), percent),
    ]),
    group("Target constructs", targets, [
      name,
      ...work,
      {
        title: "Fastest on",
        hint: "Going by hybrid scheduling's times, or else by gomprof calibrate",
        cell: (row) => (row.fastest_on ? words(row.fastest_on) : UNKNOWN),
      },
    ]),
    group("Hybrid scheduling", hybrids, [
      name,
      numbers("On CPUs", (row) => row.cpu_regions, count),
      numbers("On devices", (row) => row.device_regions, count),
      numbers("CPU time over device time", (row) => row.ratio, times),
    ]),
  ];
}
