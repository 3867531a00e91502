//! Numbers and users' text, as people read them.

use std::borrow::Cow;

/// Three significant digits, in the unit that suits.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let mut units = units.into_iter();
    let (size, unit) = units
        .find(|(size, _)| seconds.abs() >= size * 0.9995)
        .unwrap_or((1e-9, "ns"));
    let value = seconds / size;
    let decimals = match value.abs() {
        _ if unit == "ns" => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {unit}")
}

/// Three significant digits, in powers of 1,000.
pub fn bytes(number: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let is_reached = |(size, _): &(f64, _)| number as f64 >= size * 0.9995;
    let Some((size, unit)) = units.into_iter().find(is_reached) else {
        return format!("{number} B");
    };
    let value = number as f64 / size;
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    format!("{value:.decimals$} {unit}")
}

pub fn percent(rate: f64) -> String {
    format!("{:.1}%", rate * 100.0)
}

/// With commas between thousands.
pub fn count(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", count(thousands), number % 1000),
    }
}

/// A count and its noun, as in `1 task` and `2 tasks`.
pub fn plural(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(number),
        if number == 1 { "" } else { "s" }
    )
}

/// Escapes what a terminal would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |it: char| {
        it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_control) {
        return text.into();
    }
    let escape = |it: char| match is_control(it) {
        true => it.escape_default().to_string(),
        false => it.to_string(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_three_digits() {
        let shown = [0.0, 12e-9, 999.7e-6, 0.01234, -0.5, 4321.0].map(duration);
        let expected = ["0 ns", "12 ns", "1.00 ms", "12.3 ms", "-500 ms", "4321 s"];
        assert_eq!(shown, expected);
    }
}
