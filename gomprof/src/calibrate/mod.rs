//! Measures what a device costs, and from what size it pays.

mod runtime;

use crate::units::{bytes, duration};
use anyhow::{Context, Result, ensure};
use instr::calibration::Calibration;
use runtime::{DEFAULT_DEVICE, Runtime, scramble};
use std::path::Path;
use std::time::{Duration, Instant};

/// The steps of the reference work for each value.
const ROUNDS: usize = 256;
const COPY_BYTES: usize = 32 << 20;
/// The sizes are powers of two, up to 64 MiB or until one takes this long.
const LONGEST: Duration = Duration::from_millis(50);
const MOST_VALUES: usize = 1 << 24;

/// A size from which the device wins, and its time there.
type BreakEven = Option<(usize, Duration)>;

/// Saves each device's figures, and hands `print` a description of them.
pub fn calibrate(library: &Path, print: impl Fn(&str) -> Result<()>) -> Result<()> {
    // SAFETY: there is only one thread.
    unsafe { std::env::set_var("OMP_TARGET_OFFLOAD", "mandatory") };
    let runtime = Runtime::load(library)?;
    let count = runtime.device_count()?;
    if count == 0 {
        // The runtime ends the process with the reason.
        runtime.offload(DEFAULT_DEVICE)?(&mut [], 0);
    }
    ensure!(count > 0, "there is no device");
    (0..count).try_for_each(|device| print(&calibrate_device(&runtime, device)?))
}

/// The median of at least three runs, after one that warms up.
fn time(mut run: impl FnMut()) -> Duration {
    run();
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < 3 || start.elapsed() < Duration::from_millis(20) {
        let before = Instant::now();
        run();
        times.push(before.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}

fn calibrate_device(runtime: &Runtime, device: i32) -> Result<String> {
    let offload = runtime.offload(device)?;
    let [mut there, mut here] = [(); 2].map(|()| (0..100_000).collect::<Vec<u32>>());
    offload(&mut there, 3);
    scramble(&mut here, 3);
    ensure!(there == here, "device {device} gave a wrong answer");

    let launch = time(|| offload(&mut [], 0));
    let mut failed = false;
    let [to, from] = runtime.with_copies(device, COPY_BYTES, |copy| {
        let copies = [true, false].map(|is_upload| time(|| failed |= !copy(is_upload)));
        copies.map(|time| (COPY_BYTES as f64 / time.as_secs_f64()) as u64)
    })?;
    ensure!(!failed, "a copy to or from device {device} failed");
    let one_core = break_even(&offload, scramble);
    let all_cores = break_even(&offload, runtime.on_all_cores()?);

    let nanoseconds = |found: BreakEven| found.map_or(0, |(_, time)| time.as_nanos() as u64);
    let calibration = Calibration {
        launch_nanoseconds: launch.as_nanos() as u64,
        bytes_per_second_to: to,
        bytes_per_second_from: from,
        one_core_nanoseconds: nanoseconds(one_core),
        all_cores_nanoseconds: nanoseconds(all_cores),
    };
    let uid = runtime.uid(device)?;
    let path = (calibration.save(&uid)).context("cannot save the calibration")?;
    let lines = [
        (format!("Device {device}"), uid),
        ("  Launch".into(), duration(launch.as_secs_f64())),
        ("  Copy to".into(), format!("{}/s", bytes(to))),
        ("  Copy from".into(), format!("{}/s", bytes(from))),
        ("  Beats one core".into(), describe(one_core)),
        ("  Beats all cores".into(), describe(all_cores)),
        ("  Saved in".into(), path.display().to_string()),
    ];
    let line = |(label, text): (String, String)| format!("{label:<19}{text}\n");
    Ok(lines.map(line).concat())
}

fn describe(found: BreakEven) -> String {
    found.map_or("at no size that was tried".into(), |(values, time)| {
        let (size, time) = (bytes(4 * values as u64), duration(time.as_secs_f64()));
        format!("from {size} of the reference work, which it does in {time}")
    })
}

fn break_even(device: impl Fn(&mut [u32], usize), host: impl Fn(&mut [u32], usize)) -> BreakEven {
    first_lasting_win(|count| {
        let mut values = vec![1; count];
        let on_device = time(|| device(&mut values, ROUNDS));
        (on_device, time(|| host(&mut values, ROUNDS)))
    })
}

/// `race` gives the device's time and the host's. A win counts if the next size is one too.
fn first_lasting_win(mut race: impl FnMut(usize) -> (Duration, Duration)) -> BreakEven {
    let mut win = None;
    for count in (4..=MOST_VALUES.ilog2()).map(|power| 1 << power) {
        let (device, host) = race(count);
        match (device < host, win) {
            (true, Some(_)) => return win,
            (is_win, _) => win = is_win.then_some((count, device)),
        }
        if device.min(host) > LONGEST {
            break;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_break_even_is_the_first_win_that_lasts() {
        let nanoseconds = |count: usize| Duration::from_nanos(count as u64);
        // The host is disturbed once, at 64 values.
        let host = |count| nanoseconds(if count == 64 { 1 << 20 } else { 10 * count });
        let found = first_lasting_win(|count| (nanoseconds(9000 + count), host(count)));
        assert_eq!(found, Some((1024, nanoseconds(10_024))));
        assert_eq!(
            first_lasting_win(|count| (nanoseconds(11 * count), host(count))),
            None
        );
    }
}
