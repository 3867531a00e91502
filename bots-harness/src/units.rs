//! Numbers as the tables print them.

use crate::statistics::Ratio;

const MEBIBYTE: f64 = 1024.0 * 1024.0;

/// Three significant digits, or all those before the point.
pub fn number(value: f64) -> String {
    let limits = [99.95, 9.995, 0.9995, 0.099_95];
    let decimals = limits.iter().filter(|&&limit| value.abs() < limit).count();
    let decimals = if value == 0.0 { 0 } else { decimals };
    format!("{value:.decimals$}")
}

pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let unit = units.into_iter().find(|unit| seconds >= 0.9995 * unit.0);
    let (size, name) = unit.unwrap_or((1e-9, "ns"));
    format!("{} {name}", number(seconds / size))
}

pub fn mebibytes(bytes: f64) -> String {
    format!("{:.1} MiB", bytes / MEBIBYTE)
}

pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

pub fn times(factor: f64) -> String {
    format!("{}×", number(factor))
}

pub fn ratio(ratio: Ratio) -> String {
    let value = times(ratio.value);
    match ratio.interval {
        Some([low, high]) => format!("{value} ({}–{})", number(low), number(high)),
        None => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let printed = [0.999_9, 0.099_99, 1.234e-5, 4.2e-10, 1234.5].map(duration);
        assert_eq!(
            printed,
            ["1.00 s", "100 ms", "12.3 µs", "0.420 ns", "1234 s"]
        );
    }
}
