//! Medians, and ratios of medians with bootstrap intervals.

use serde::{Deserialize, Serialize};

const RESAMPLES: usize = 2000;
/// The share of resamples left out at each end, for a 95% interval.
const TAIL: f64 = 0.025;
/// With fewer runs than this, resampling says nothing.
pub const FEWEST_RUNS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ratio {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
}

impl Ratio {
    /// The fastest rival's median time over the subject's: above 1 when the subject is faster.
    /// The fastest rival is chosen anew in each resample, since that choice is uncertain too.
    pub fn of(subject: &[f64], rivals: &[&[f64]]) -> Option<Self> {
        let ratio = |centre: &mut dyn FnMut(&[f64]) -> Option<f64>| {
            let fastest = rivals.iter().filter_map(|r| centre(r)).reduce(f64::min);
            Some(fastest? / centre(subject)?)
        };
        let value = ratio(&mut |times| median(times.iter().copied()))?;
        let too_few = |times: &&[f64]| (1..FEWEST_RUNS).contains(&times.len());
        if too_few(&subject) || rivals.iter().any(too_few) {
            let interval = None;
            return Some(Self { value, interval });
        }
        let mut random = fastrand::Rng::with_seed(0);
        let mut resample =
            |times: &[f64]| median(times.iter().map(|_| times[random.usize(..times.len())]));
        let mut ratios: Vec<f64> = (0..RESAMPLES)
            .filter_map(|_| ratio(&mut resample))
            .collect();
        ratios.sort_by(f64::total_cmp);
        let tail = (RESAMPLES as f64 * TAIL) as usize;
        let interval = Some([ratios[tail], ratios[RESAMPLES - 1 - tail]]);
        Some(Self { value, interval })
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len().checked_sub(1)?;
    Some(sorted[last / 2].midpoint(sorted[last.div_ceil(2)]))
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians() {
        assert_eq!(median([]), None);
        assert_eq!(median([9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([9.0, 1.0, 2.0, 4.0]), Some(3.0));
    }

    #[test]
    fn the_ratio_is_to_the_fastest_rival_that_ran() {
        let ratio = Ratio::of(&[1.0; 3], &[&[8.0; 3], &[], &[2.0, 3.0, 4.0]]).unwrap();
        assert_eq!((ratio.value, ratio.interval), (3.0, Some([2.0, 4.0])));
        assert_eq!(Ratio::of(&[1.0], &[&[]]), None);
        assert_eq!(Ratio::of(&[], &[&[1.0]]), None);
        assert_eq!(Ratio::of(&[1.0], &[&[2.0; 3]]).unwrap().interval, None);
    }

    #[test]
    fn intervals_cover_the_true_ratio() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noisy = |time: f64| [(); 9].map(|()| time * (1.0 + 0.2 * random.f64()));
        let covers = |_: &usize| {
            let ratio = Ratio::of(&noisy(1.0), &[&noisy(2.0)]).unwrap();
            let [low, high] = ratio.interval.unwrap();
            assert!(high / low < 1.4);
            (low..=high).contains(&2.0)
        };
        assert!((0..40).filter(covers).count() >= 35);
    }
}
