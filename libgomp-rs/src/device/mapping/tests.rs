//! The table's rules, judged by the copies that they plan.

use super::*;
use crate::device::driver::{Block, Result};
use crate::device::emulated::Emulated;
use crate::device::host::Role;
use crate::device::item::{Item, Kind, Motion};

const TO: Motion = Motion {
    to: true,
    ..Motion::NONE
};
const FROM: Motion = Motion {
    from: true,
    ..Motion::NONE
};

fn item(host: usize, size: usize, kind: Kind) -> Item {
    Item {
        host,
        size,
        kind,
        align: 8,
    }
}

fn map(table: &mut Table, items: &[Item], purpose: Purpose) -> Result<(Entered, Plan)> {
    let driver = Box::leak(Box::new(Emulated::new(Role::Hybrid)));
    let driver = &*driver;
    let allocate = &mut |size, align| Block::new(driver, size, align);
    // SAFETY: only attached pointers are read, and those are real.
    unsafe { enter(table, items, purpose, allocate, &|| false) }
}

fn unmap(table: &mut Table, references: &References) -> Vec<[usize; 2]> {
    // SAFETY: as in `map`.
    copies(&unsafe { exit(table, references) })
}

fn copies(plan: &Plan) -> Vec<[usize; 2]> {
    let host = |step: &Step| match step {
        Step::Upload { host, .. } | Step::Download { host, .. } => Some([host.start, host.end]),
        Step::Store { .. } => None,
    };
    plan.steps.iter().filter_map(host).collect()
}

#[test]
fn a_construct_counts_once_and_only_the_last_copies_back() {
    let mut table = Table::default();
    let items = [
        item(1000, 100, Kind::Storage(TO)),
        item(1010, 10, Kind::Storage(FROM)),
    ];
    let (outer, plan) = map(&mut table, &items, Purpose::DataRegion).unwrap();
    assert_eq!(copies(&plan), [[1000, 1100]]);
    let (inner, plan) = map(&mut table, &items, Purpose::Region).unwrap();
    assert!(copies(&plan).is_empty() && inner.values == outer.values);
    assert!(unmap(&mut table, &inner.references).is_empty());
    assert_eq!(unmap(&mut table, &outer.references), [[1010, 1020]]);
    assert!(table.at(1000).is_none());
}

#[test]
fn small_items_share_the_frame_and_keep_their_alignment() {
    let aligned = |host, size, align| Item {
        align,
        ..item(host, size, Kind::Storage(TO))
    };
    let items = [
        aligned(1, 3, 1),
        aligned(64, 64, 64),
        aligned(4096, 5000, 4096),
    ];
    let (entered, plan) = map(&mut Table::default(), &items, Purpose::Region).unwrap();
    let in_frame: Vec<_> = entered
        .values
        .iter()
        .map(|it| plan.frame.contains(it))
        .collect();
    assert_eq!(in_frame, [true, true, false]);
    assert_eq!([entered.values[1] % 64, entered.values[2] % 4096], [0, 0]);
}

#[test]
fn members_keep_their_distances_in_any_order_and_leave_together() {
    let mut table = Table::default();
    let member = |host| item(host, 4, Kind::Storage(TO));
    let items = [item(1000, 2, Kind::Struct), member(1044), member(1012)];
    let (entered, _) = map(&mut table, &items, Purpose::EnterData).unwrap();
    let base = entered.values[0];
    assert_eq!(
        (base % 8, &entered.values[1..]),
        (0, &[base + 44, base + 12][..])
    );
    assert!(table.at(1020).is_none());
    let between = [item(1000, 2, Kind::Struct), member(1012), member(1020)];
    assert!(map(&mut table, &between, Purpose::Region).is_err());
    let references = References::named(&table, &[item(1012, 4, Kind::Delete)]).unwrap();
    unmap(&mut table, &references);
    assert!(table.at(1044).is_none());
}

#[test]
fn copies_leave_out_a_pointer_while_it_is_attached() {
    let mut table = Table::default();
    let structure = [0usize, 5000, 0];
    let start = structure.as_ptr() as usize;
    let items = [
        item(start, 24, Kind::Storage(FROM)),
        item(5000, 8, Kind::Storage(Motion::NONE)),
        item(start + 8, 0, Kind::Attach { may_dangle: false }),
    ];
    let (entered, _) = map(&mut table, &items, Purpose::DataRegion).unwrap();
    let around = [[start, start + 8], [start + 16, start + 24]];
    assert_eq!(copies(&update(&table, &items[..1]).unwrap()), around);
    assert_eq!(unmap(&mut table, &entered.references), around);
}

#[test]
fn only_an_implicit_item_may_be_larger_than_its_mapping() {
    let mut table = Table::default();
    let part = [item(1010, 10, Kind::Storage(TO))];
    map(&mut table, &part, Purpose::EnterData).unwrap();
    let mut whole = |implicit| {
        let kind = Kind::Storage(Motion { implicit, ..FROM });
        map(&mut table, &[item(1000, 100, kind)], Purpose::Region).map(drop)
    };
    assert_eq!(whole(true), Ok(()));
    assert!(
        whole(false)
            .unwrap_err()
            .contains("overlap the 10 bytes at 0x3f2")
    );
}

#[test]
fn a_running_regions_input_ties_no_other_region_to_the_device() {
    let mut table = Table::default();
    let [input, output] = [TO, FROM].map(|it| [item(1000, 8, Kind::Storage(it))]);
    map(&mut table, &input, Purpose::Region).unwrap();
    assert!(table.is_irrelevant_to(&input) && !table.is_irrelevant_to(&output));
    map(&mut table, &input, Purpose::EnterData).unwrap();
    assert!(!table.is_irrelevant_to(&input));
}
