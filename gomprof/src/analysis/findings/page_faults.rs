//! Memory that the program gives back to the kernel, only to fault it in again.

use super::rules::Rules;
use crate::report::{FindingKind, Site, SiteId, ratio};
use crate::units::{count, duration};
use instr::Trace;

/// Any further time in the kernel is taken to be in system calls.
const MOST_FAULT_SECONDS: f64 = 10e-6;
/// The most that giving a page back costs.
const RELEASE_SECONDS: f64 = 0.5e-6;
/// With fewer faults for each page, most are first uses, which no program can do without.
const LEAST_FAULTS_PER_PAGE: f64 = 2.0;
const SETTING: &str = "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=2000000000";

impl Rules<'_> {
    pub(super) fn page_faults(&mut self, trace: &Trace) {
        let (report, kernel) = (self.report, &self.pass.kernel);
        let faults = kernel.total().faults;
        let per_page = ratio(faults, trace.resources().peak_pages as f64);
        let Some(per_page) = per_page.filter(|&it| it >= LEAST_FAULTS_PER_PAGE) else {
            return;
        };
        let repeated = 1.0 - 1.0 / per_page;
        let in_kernel = |site: SiteId| kernel.sites[site].kernel / 1e9;
        let on_faults =
            |site: SiteId| in_kernel(site).min(kernel.sites[site].faults * MOST_FAULT_SECONDS);
        let sites = || report.sites.iter().skip(1);
        let all: f64 = sites().map(|site| on_faults(site.id)).sum();

        // Serial code usually frees what the regions have filled.
        let mut released = 0.0;
        for site in sites().filter(|site| site.is_serial()) {
            let time = (in_kernel(site.id) - on_faults(site.id))
                .min(faults * repeated * RELEASE_SECONDS - released);
            self.claim_idle(site.id, time * self.threads);
            released += time;
        }
        for site in sites().filter(|site| on_faults(site.id) > 0.0) {
            let time = on_faults(site.id) * repeated;
            self.claim_extra_at(site.id, time);
            let own = match site.is_serial() {
                true => {
                    self.claim_idle(site.id, time * self.threads);
                    time
                }
                false => time / self.threads,
            };
            let message = format!(
                "The kernel spent {} on {} page faults at {}. The run took {per_page:.0} faults for \
                 each page that it ever held, so it keeps giving memory up and faulting more in. {}",
                duration(on_faults(site.id)),
                count(kernel.sites[site.id].faults as u64),
                site.name,
                remedy(site),
            );
            self.add(
                FindingKind::PageFaults,
                site,
                own + released * on_faults(site.id) / all,
                message,
            );
        }
    }
}

/// The counts do not tell malloc's memory from that which the program maps itself.
fn remedy(site: &Site) -> String {
    match site.location.line.filter(|_| !site.location.is_python()) {
        Some(_) => format!(
            "If that is from malloc, allocate it once, outside the loop, or have malloc keep it: \
             {SETTING}. If it is a mapped file, read that into one buffer."
        ),
        None => format!("If that is from malloc, have malloc keep it: {SETTING}."),
    }
}
