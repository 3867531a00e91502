//! What is worth changing. The rules that find it are in `analysis/findings`.

use super::SiteId;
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
    RepeatedCopy,
    KernelTooSmall,
    IdleDevice,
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
}
