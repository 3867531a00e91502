//! Durations in buckets that are at most an eighth wider than their lower edge.

use super::{Bucket, Latency, seconds};

const STEP_BITS: u32 = 3;
/// Fewer durations than this have no quantiles worth the name.
const LEAST_FOR_LATENCY: u64 = 20;

#[derive(Clone, Debug, Default)]
pub struct Histogram {
    buckets: Vec<u64>,
    pub count: u64,
    pub sum: u64,
    max: u64,
}

#[inline]
fn bucket_of(nanoseconds: u64) -> usize {
    let shift = (nanoseconds | 1).ilog2().saturating_sub(STEP_BITS);
    ((shift as usize) << STEP_BITS) + (nanoseconds >> shift) as usize
}

fn lower_edge_seconds(bucket: usize) -> f64 {
    let shift = (bucket >> STEP_BITS).saturating_sub(1);
    seconds((bucket - (shift << STEP_BITS)) as u64) * 2f64.powi(shift as i32)
}

impl Histogram {
    #[inline]
    fn bucket(&mut self, index: usize) -> &mut u64 {
        if index >= self.buckets.len() {
            std::hint::cold_path();
            self.buckets.resize(index + 1, 0);
        }
        &mut self.buckets[index]
    }

    #[inline]
    pub fn add(&mut self, nanoseconds: u64, count: u64) {
        *self.bucket(bucket_of(nanoseconds)) += count;
        self.count += count;
        self.sum = self.sum.saturating_add(nanoseconds * count);
        self.max = self.max.max(nanoseconds);
    }

    pub fn merge(&mut self, other: &Self) {
        for (bucket, count) in other.buckets.iter().enumerate() {
            *self.bucket(bucket) += count;
        }
        self.count += other.count;
        self.sum = self.sum.saturating_add(other.sum);
        self.max = self.max.max(other.max);
    }

    pub fn buckets(&self) -> impl Iterator<Item = Bucket> {
        let filled = self.buckets.iter().enumerate().filter(|(_, it)| **it > 0);
        filled.map(|(bucket, &count)| Bucket {
            from_seconds: lower_edge_seconds(bucket),
            to_seconds: lower_edge_seconds(bucket + 1),
            count,
        })
    }

    pub fn latency(&self) -> Option<Latency> {
        Some(Latency {
            count: Some(self.count).filter(|&it| it >= LEAST_FOR_LATENCY)?,
            median_seconds: self.quantile_seconds(0.5)?,
            p90_seconds: self.quantile_seconds(0.9)?,
            p99_seconds: self.quantile_seconds(0.99)?,
            max_seconds: self.quantile_seconds(1.0)?,
        })
    }

    /// The middle of the bucket that holds the quantile, or the exact maximum.
    pub fn quantile_seconds(&self, quantile: f64) -> Option<f64> {
        let rank = (quantile * self.count as f64).ceil() as u64;
        let mut seen = 0;
        let bucket = self.buckets().find(|bucket| {
            seen += bucket.count;
            seen >= rank
        })?;
        let middle = bucket.from_seconds.midpoint(bucket.to_seconds);
        Some(match rank == self.count {
            true => seconds(self.max),
            false => middle.min(seconds(self.max)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_duration_lies_within_its_bucket() {
        for nanoseconds in (0..5000).chain([1 << 30, (1 << 40) - 1]) {
            let bucket = bucket_of(nanoseconds);
            let (from, to) = (lower_edge_seconds(bucket), lower_edge_seconds(bucket + 1));
            assert!((from..to).contains(&seconds(nanoseconds)), "{nanoseconds}");
            assert!(to - from <= (from / 8.0).max(1e-9) * 1.001);
        }
    }
}
