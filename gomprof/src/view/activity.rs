//! What each lane was doing at every moment, in bounded space.
//!
//! A lane's time is cut into stretches, and a stretch into shares: an activity and its time. A
//! stretch of one share is exact. While there are too many shares, the grain grows, and neighbours
//! that together are no longer than the grain become one stretch, a summary. So totals are always
//! exact, order is lost only within a grain, and calm parts of a run keep all their detail.

use super::columns::Column;
use super::kinds::Kind;
use crate::report::SiteId;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::ops::Range;

const ABSENT: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Share {
    activity: u32,
    nanoseconds: u64,
}

/// Adds to the stretch that takes up `shares` from `start` on.
#[inline]
fn add_share(shares: &mut Vec<Share>, start: usize, share: Share) {
    match shares[start..].binary_search_by_key(&share.activity, |it| it.activity) {
        Ok(at) => shares[start + at].nanoseconds += share.nanoseconds,
        Err(at) => shares.insert(start + at, share),
    }
}

#[derive(Default)]
struct Lane {
    /// Each stretch's shares, in order of activity.
    shares: Vec<Share>,
    /// Where each stretch starts in `shares`.
    starts: Vec<u32>,
    last_length: u64,
    /// Of all stretches.
    length: u64,
}

impl Lane {
    /// Appends a stretch, or joins it to the last one.
    #[inline]
    fn push(&mut self, stretch: &[Share], grain: u64) {
        let length: u64 = stretch.iter().map(|share| share.nanoseconds).sum();
        let start = self.starts.last().map_or(0, |&start| start as usize);
        let joins = match (&self.shares[start..], stretch) {
            ([], _) => false,
            ([last], [next]) if last.activity == next.activity => true,
            _ => self.last_length + length <= grain,
        };
        self.length += length;
        if !joins {
            self.starts.push(self.shares.len() as u32);
            self.shares.extend_from_slice(stretch);
            self.last_length = length;
            return;
        }
        self.last_length += length;
        for &share in stretch {
            add_share(&mut self.shares, start, share);
        }
    }

    /// Gives the latest `nanoseconds` of the activity `from` to the activity `to`.
    fn reassign(&mut self, [from, to]: [u32; 2], mut nanoseconds: u64) {
        let mut later = Vec::new();
        while nanoseconds > 0
            && let Some(start) = self.starts.pop()
        {
            let mut stretch = self.shares.split_off(start as usize);
            if let Some(share) = stretch.iter_mut().find(|share| share.activity == from) {
                let moved = Share {
                    activity: to,
                    nanoseconds: nanoseconds.min(share.nanoseconds),
                };
                nanoseconds -= moved.nanoseconds;
                share.nanoseconds -= moved.nanoseconds;
                stretch.retain(|share| share.nanoseconds > 0);
                add_share(&mut stretch, 0, moved);
            }
            later.push(stretch);
        }
        for stretch in later.into_iter().rev() {
            self.starts.push(self.shares.len() as u32);
            self.shares.extend(stretch);
        }
    }

    fn stretches(&self) -> impl Iterator<Item = &[Share]> {
        let starts = self.starts.iter().map(|&start| start as usize);
        let ends = starts.clone().skip(1).chain([self.shares.len()]);
        starts
            .zip(ends)
            .map(|(start, end)| &self.shares[start..end])
    }
}

pub struct Activities {
    window: Range<u64>,
    lanes: Vec<Lane>,
    ids: FxHashMap<(Kind, SiteId), u32>,
    grain: u64,
    shares: usize,
    most_shares: usize,
}

impl Activities {
    pub fn new(window: Range<u64>, lanes: usize, most_shares: usize) -> Self {
        Self {
            window,
            lanes: (0..lanes).map(|_| Lane::default()).collect(),
            ids: FxHashMap::from_iter([((Kind::Absent, 0), ABSENT)]),
            grain: 0,
            shares: 0,
            most_shares,
        }
    }

    #[inline]
    fn id(&mut self, kind: Kind, site: SiteId) -> u32 {
        let unused = self.ids.len() as u32;
        *self.ids.entry((kind, site)).or_insert(unused)
    }

    /// A lane's times come in order. The lane is absent between them. Gives the time that was kept.
    #[inline]
    pub fn add(&mut self, lane: usize, time: Range<u64>, kind: Kind, site: SiteId) -> u64 {
        let reached = self.window.start + self.lanes[lane].length;
        let (start, end) = (time.start.max(reached), time.end.min(self.window.end));
        if start >= end {
            return 0;
        }
        let activity = self.id(kind, site);
        let lane = &mut self.lanes[lane];
        self.shares -= lane.shares.len();
        for (activity, nanoseconds) in [(ABSENT, start - reached), (activity, end - start)] {
            if nanoseconds > 0 {
                let share = Share {
                    activity,
                    nanoseconds,
                };
                lane.push(&[share], self.grain);
            }
        }
        self.shares += lane.shares.len();
        if self.shares > self.most_shares {
            self.coarsen();
        }
        end - start
    }

    /// How much of `time` lies in the window.
    pub fn overlap(&self, time: &Range<u64>) -> u64 {
        (time.end.min(self.window.end)).saturating_sub(time.start.max(self.window.start))
    }

    /// Moves a lane's latest `nanoseconds` of a kind from the first of `sites` to the second.
    pub fn reassign(&mut self, lane: usize, kind: Kind, sites: [SiteId; 2], nanoseconds: u64) {
        let activities = sites.map(|site| self.id(kind, site));
        let lane = &mut self.lanes[lane];
        self.shares -= lane.shares.len();
        lane.reassign(activities, nanoseconds);
        self.shares += lane.shares.len();
    }

    /// Frees a quarter of the room, unless every lane is a single stretch already.
    #[cold]
    fn coarsen(&mut self) {
        let whole = self.window.end - self.window.start;
        while self.shares > self.most_shares / 4 * 3 && self.grain < whole {
            self.grain = self.grain.saturating_mul(2).max(64);
            for lane in &mut self.lanes {
                let finer = std::mem::take(lane);
                finer.stretches().for_each(|it| lane.push(it, self.grain));
            }
            self.shares = self.lanes.iter().map(|lane| lane.shares.len()).sum();
        }
    }

    pub fn pack(&self) -> PackedActivities {
        let mut activities: Vec<_> = self.ids.iter().collect();
        activities.sort_unstable_by_key(|&(_, id)| id);
        let activities = activities.iter().map(|&(activity, _)| activity);
        let lanes = self.lanes.iter();
        let stretches = lanes.clone().flat_map(Lane::stretches);
        let shares = lanes.clone().flat_map(|lane| &lane.shares);
        PackedActivities {
            stretches: lanes.map(|lane| lane.starts.len() as u64).collect(),
            shares: stretches.map(|stretch| stretch.len() as u64).collect(),
            activity: shares.clone().map(|it| it.activity.into()).collect(),
            time: shares.map(|share| share.nanoseconds).collect(),
            kind: activities.clone().map(|(kind, _)| kind.index()).collect(),
            site: activities.map(|&(_, site)| site.into()).collect(),
        }
    }
}

/// What `viewer/src/activity.js` reads.
#[derive(Serialize)]
pub struct PackedActivities {
    /// By lane.
    stretches: Column,
    /// By stretch.
    shares: Column,
    /// By share.
    activity: Column,
    time: Column,
    /// By activity.
    kind: Column,
    site: Column,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stretch, as its sites and their times. Site 0 is absence.
    fn stretches(activities: &Activities, lane: usize) -> Vec<Vec<(SiteId, u64)>> {
        let sites: FxHashMap<_, _> = activities.ids.iter().map(|(it, id)| (id, it.1)).collect();
        let describe = |share: &Share| (sites[&share.activity], share.nanoseconds);
        let stretches = activities.lanes[lane].stretches();
        stretches
            .map(|it| it.iter().map(describe).collect())
            .collect()
    }

    #[test]
    fn within_the_limit_every_change_is_kept_and_cut_to_the_window() {
        let mut activities = Activities::new(10..100, 1, 100);
        for (time, site) in [(0..20, 1), (20..30, 1), (30..31, 2), (50..200, 1)] {
            activities.add(0, time, Kind::Serial, site);
        }
        let expected = [[(1, 20)], [(2, 1)], [(0, 19)], [(1, 50)]];
        assert_eq!(stretches(&activities, 0), expected);
    }

    #[test]
    fn summaries_are_bounded_and_true_and_spare_long_stretches() {
        const LONG: u64 = 50_000_000;
        let mut activities = Activities::new(0..u64::MAX, 2, 1000);
        let (mut now, mut totals, mut random) = ([0; 2], [[0; 6]; 2], 1_u64);
        for step in 0..200_000 {
            random = random.wrapping_mul(6364136223846793005).wrapping_add(1);
            let lane = (random >> 63) as usize;
            let (site, length) = match step {
                1000 => (5, LONG),
                _ => (1 + (random >> 40) % 4, 1 + (random >> 20) % 300),
            };
            let time = now[lane]..now[lane] + length;
            activities.add(lane, time, Kind::Serial, site as SiteId);
            now[lane] += length;
            totals[lane][site as usize] += length;
        }
        let lanes = [0, 1].map(|lane| stretches(&activities, lane));
        let all = lanes.concat();
        assert!((300..=1000).contains(&all.concat().len()));
        assert!(all.contains(&vec![(5, LONG)]));
        for summary in all.iter().filter(|stretch| stretch.len() > 1) {
            assert!(summary.iter().map(|share| share.1).sum::<u64>() <= activities.grain);
        }
        for (lane, expected) in lanes.iter().zip(totals) {
            let mut found = [0; 6];
            for (site, nanoseconds) in lane.concat() {
                found[site as usize] += nanoseconds;
            }
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn only_the_latest_time_is_reassigned_also_within_a_summary() {
        let mut activities = Activities::new(0..1000, 1, 100);
        activities.grain = 20;
        for (time, site) in [(0..5, 1), (5..9, 2), (9..12, 1), (12..50, 2), (50..90, 1)] {
            activities.add(0, time, Kind::Serial, site);
        }
        activities.reassign(0, Kind::Serial, [1, 3], 43);
        let expected = [vec![(1, 5), (2, 4), (3, 3)], vec![(2, 38)], vec![(3, 40)]];
        assert_eq!(stretches(&activities, 0), expected);
        assert_eq!(activities.shares, 5);
    }

    #[test]
    fn more_sites_than_the_limit_are_all_kept() {
        let mut activities = Activities::new(0..1000, 1, 8);
        for at in 0..100 {
            activities.add(0, at..at + 1, Kind::Serial, at as SiteId + 1);
        }
        assert_eq!(stretches(&activities, 0).concat().len(), 100);
    }
}
