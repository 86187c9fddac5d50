//! Numbers and lists as they read in a sentence.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `41200` as `41,200`.
pub(crate) fn grouped(value: impl Into<i128>) -> String {
    let value = value.into();
    let digits = value.unsigned_abs().to_string();
    let mut text = String::from(if value < 0 { "-" } else { "" });
    for (i, digit) in digits.chars().enumerate() {
        if i > 0 && (digits.len() - i).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// To `digits` significant digits, without trailing zeros.
pub fn significant(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let rounded: f64 = format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        1e-4..1e9 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

/// A fraction as a percentage, with as many decimals as its size calls for.
pub(crate) fn percent(fraction: f64) -> String {
    match fraction.abs() {
        0.1.. => format!("{:.0} %", 100.0 * fraction),
        _ => format!("{} %", significant(100.0 * fraction, 2)),
    }
}

pub fn bytes(count: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = count.checked_ilog(1024).unwrap_or(0) as usize;
    let digits = if power == 0 { 4 } else { 3 };
    format!("{} {}", significant(count as f64 / 1024f64.powi(power as i32), digits), units[power])
}

/// `3 runs`, `1 run`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// `a, b and c`; past `most` items, `a, b and 7 more`.
pub fn listed(items: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    let more = items.count();
    if more > 0 {
        shown.push(format!("{more} more"));
    }
    match shown.split_last() {
        Some((last, before)) if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        _ => shown.concat(),
    }
}

/// Shows control characters as escapes, so that a name from a file cannot drive a terminal or
/// reorder the text around it.
pub fn inert(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        if is_control(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

fn is_control(c: char) -> bool {
    let sets_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_barred_from_xml = matches!(c, '\u{fffe}' | '\u{ffff}');
    c.is_control() || sets_direction || is_barred_from_xml
}

/// For a name that stands on every row, such as a graph's: a huge one must not be kept that often.
pub(crate) fn clipped(name: &str) -> String {
    const MOST_BYTES: usize = 512;
    if name.len() <= MOST_BYTES {
        name.to_owned()
    } else {
        format!("{}…", &name[..name.floor_char_boundary(MOST_BYTES)])
    }
}

/// Cuts out the middle, as names differ at both ends.
pub(crate) fn shortened(text: String, width: usize) -> String {
    if text.width() <= width {
        return text;
    }
    let head = bytes_that_fit(text.chars(), (width - 1) / 2);
    let tail = bytes_that_fit(text.chars().rev(), width / 2);
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

fn bytes_that_fit(chars: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let mut bytes = 0;
    for c in chars {
        used += c.width().unwrap_or(0);
        if used > width {
            break;
        }
        bytes += c.len_utf8();
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_naturally() {
        assert_eq!([grouped(0), grouped(-41200), grouped(123_456_789)], ["0", "-41,200", "123,456,789"]);
        assert_eq!(
            [significant(6.4839, 3), significant(1.52e-5, 2), significant(f64::NAN, 3)],
            ["6.48", "1.5e-5", "nan"]
        );
        assert_eq!([percent(0.114), percent(0.00031)], ["11 %", "0.031 %"]);
        assert_eq!([bytes(1023), bytes(8 << 20)], ["1023 B", "8 MiB"]);
        assert_eq!([listed(1..=3, 5), listed(1..=9, 2)], ["1, 2 and 3", "1, 2 and 7 more"]);
    }

    #[test]
    fn an_escape_sequence_is_shown_not_obeyed() {
        assert_eq!(inert("a\x1b[2J\n层"), "a\\u{1b}[2J\\n层");
    }
}
