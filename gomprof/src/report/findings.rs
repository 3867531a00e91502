//! What is worth changing. The rules that find it are in `analysis/findings`.

use super::{Site, SiteId, seconds};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    TasksTooFine,
    TasksTooCoarse,
    SlowProducer,
    TaskwaitPending,
    LoopsTooFine,
    LoopImbalance,
    ContendedLock,
    SerialStretch,
    WorkInflation,
    SharedCore,
    SecondRuntime,
    PageFaults,
    Oversubscribed,
    BusyMachine,
    RepeatedCopy,
    KernelTooSmall,
    IdleDevice,
}

impl FindingKind {
    /// These are listed whatever their gain, since they change what the other figures mean.
    pub fn is_always_listed(self) -> bool {
        matches!(self, Self::SecondRuntime | Self::Oversubscribed)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub site: SiteId,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub gain_seconds: f64,
    /// The evidence, then the remedy.
    pub message: String,
    /// A stretch of the run that shows it.
    pub from_seconds: f64,
    pub to_seconds: f64,
    /// Every site with a part of the gain. The first has the largest, and is `site`.
    pub sites: Vec<FindingSite>,
    /// Only the whole run's report can tell whether those ran at the same moments.
    #[serde(skip)]
    pub blames_other_processes: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct FindingSite {
    pub site: SiteId,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub gain_seconds: f64,
}

impl Finding {
    /// A loss at one site. `example` is in nanoseconds.
    pub fn at(
        site: &Site,
        kind: FindingKind,
        gain_seconds: f64,
        message: String,
        example: (u64, u64),
    ) -> Self {
        let (file, line) = (site.location.file.clone(), site.location.line);
        Self {
            kind,
            site: site.id,
            file: file.clone(),
            line,
            gain_seconds,
            message,
            from_seconds: seconds(example.0),
            to_seconds: seconds(example.1),
            blames_other_processes: false,
            sites: vec![FindingSite {
                site: site.id,
                file,
                line,
                gain_seconds,
            }],
        }
    }

    pub fn scale_gain(&mut self, factor: f64) {
        self.gain_seconds *= factor;
        (self.sites.iter_mut()).for_each(|site| site.gain_seconds *= factor);
    }
}

/// The run in a few sentences.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// Empty if nothing was measured.
    pub message: String,
    /// How much shorter the run would be if all its threads did only the work that is needed.
    pub lost_seconds: f64,
    /// The part of that which is no finding's gain, and whether it is too much to pass over.
    pub unexplained_seconds: f64,
    pub is_unexplained: bool,
}
