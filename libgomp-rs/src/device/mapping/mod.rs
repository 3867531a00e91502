//! A device's mapping table, and the rules by which constructs change it.
//!
//! Nothing here touches a device. A construct changes the [`Table`] and gets a [`Plan`] of the
//! copies that must follow, which it carries out without the table's lock.

mod enter;
mod exit;
mod plan;
mod table;
#[cfg(test)]
mod tests;

pub use enter::{Entered, Purpose, enter};
pub use exit::{References, exit, update};
pub use plan::{Plan, Step};
pub use table::{MappingId, Table, overlap};

/// Fills memory that nothing was copied to, where that is cheap, so that a missing `to` shows.
pub const UNSET_BYTE: u8 = 0xa5;
