//! The records that threads share and own. Nothing here knows which thread it runs on.

pub mod blocks;
pub mod context;
pub mod crew;
pub mod cursor;
pub mod dependences;
pub mod environment;
pub mod float_mode;
pub mod frame;
pub mod implicit;
pub mod lineage;
pub mod plan;
pub mod reduction;
pub mod restraint;
pub mod slots;
pub mod stack;
pub mod stragglers;
pub mod task;
pub mod taskgroup;
pub mod team;
pub mod waiting;
pub mod workshare;
