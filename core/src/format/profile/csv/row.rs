//! One line of either CSV. Neither tool quotes a name, so the last column is the rest of the line.

use crate::limits::MAX_NAME_BYTES;
use crate::model::{Clock, Event, EventKind, Phase, Unit, Value};

/// The columns that both tools write, in order.
pub const COLUMNS: [&str; 7] =
    ["Msg Timestamp", "Message", "Time", "Unit of Measurement", "Timing Source", "Event Level", "Event Identifier"];

/// What is wrong with a line.
pub(super) type Fault = &'static str;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Header {
    /// ONNX Runtime may add a column that lists each operator's source nodes.
    lists_sources: bool,
}

impl Header {
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        let mut rest = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        for column in COLUMNS {
            let (title, after) = rest.trim_ascii_start().split_at_checked(column.len())?;
            if !title.eq_ignore_ascii_case(column.as_bytes()) {
                return None;
            }
            rest = match after.strip_prefix(b",") {
                Some(next) => next,
                None if after.trim_ascii().is_empty() => &[],
                None => return None,
            };
        }
        match without_padding(rest) {
            b"" => Some(Self { lists_sources: false }),
            b"ONNX Source Ops" => Some(Self { lists_sources: true }),
            _ => None,
        }
    }
}

pub(super) struct Row<'a> {
    /// The viewer's stage, or ONNX Runtime's class of event.
    message: &'a [u8],
    pub(super) event: Event<'a>,
}

impl<'a> Row<'a> {
    #[inline]
    pub(super) fn parse(line: &'a [u8], header: Header) -> Result<Self, Fault> {
        let (_timestamp, rest) = field(line)?;
        let (message, rest) = field(rest)?;
        let (value, rest) = quoted(rest).map_or_else(|| field(rest), Ok)?;
        // Nearly every row is an operator's.
        let (unit, clock, depth, label) = match rest.strip_prefix(b"CYCLES,BACKEND,SUB-EVENT,") {
            Some(label) => (Unit::Cycles, Clock::Backend, 1, label),
            None => other_columns(rest)?,
        };
        let value = match integer(value) {
            Some(number) => Value::Integer(number),
            None => other_value(value, unit, depth)?,
        };
        let label = identifier(label, header)?;
        Ok(Self { message, event: Event { depth, clock, ..Event::new(label, EventKind::UNKNOWN, value, unit) } })
    }

    pub(super) fn phase(&self) -> Option<Phase> {
        const MESSAGES: &[(&[u8], Phase)] = &[
            (b"EXECUTE", Phase::Execute),
            (b"INIT", Phase::Init),
            (b"COMPOSE GRAPHS", Phase::Compose),
            (b"FINALIZE", Phase::Finalize),
            (b"DE-INIT", Phase::Deinit),
            (b"DEINIT", Phase::Deinit),
            (b"EXECUTE IPS", Phase::Throughput),
        ];
        keyword(self.message, MESSAGES)
    }

    pub(super) fn is_node(&self) -> bool {
        self.message == b"NODE" || self.message.trim_ascii().eq_ignore_ascii_case(b"NODE")
    }
}

/// Whether a line that is no row is harmless: empty, or the head of a second file joined to the first.
pub(super) fn is_filler(line: &[u8]) -> bool {
    const PREAMBLE: &[&[u8]] =
        &[b"input log file location,", b"qnn-profile-viewer ", b"qnn-net-run ", b"Backend version,"];
    without_padding(line).is_empty()
        || Header::parse(line).is_some()
        || PREAMBLE.iter().any(|start| line.starts_with(start))
}

const TOO_FEW: Fault = "a row of a profile has seven columns, and this has fewer";

/// A column, and what follows its comma. The columns are too short for `memchr` to pay.
#[inline]
fn field(text: &[u8]) -> Result<(&[u8], &[u8]), Fault> {
    let comma = text.iter().position(|&byte| byte == b',').ok_or(TOO_FEW)?;
    text.get(..comma).zip(text.get(comma + 1..)).ok_or(TOO_FEW)
}

/// A text in the `Time` column, which may hold commas.
#[inline]
fn quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = text.strip_prefix(b"\"")?;
    let (inside, rest) = text.split_at_checked(text.iter().position(|&byte| byte == b'"')?)?;
    Some((inside, rest.strip_prefix(b"\",")?))
}

fn keyword<T: Copy>(field: &[u8], known: &[(&[u8], T)]) -> Option<T> {
    known.iter().find(|(word, _)| word.eq_ignore_ascii_case(field.trim_ascii())).map(|&(_, meaning)| meaning)
}

/// The unit, the clock, the depth and the label.
fn other_columns(rest: &[u8]) -> Result<(Unit, Clock, u8, &[u8]), Fault> {
    const UNITS: &[(&[u8], Unit)] =
        &[(b"US", Unit::Microseconds), (b"CYCLES", Unit::Cycles), (b"COUNT", Unit::Count), (b"BYTES", Unit::Bytes)];
    const CLOCKS: &[(&[u8], Clock)] = &[(b"BACKEND", Clock::Backend), (b"NETRUN", Clock::Caller)];
    let (unit, rest) = field(rest)?;
    let (clock, rest) = field(rest)?;
    let (level, label) = field(rest)?;
    let clock = keyword(clock, CLOCKS).ok_or("the timing source is neither BACKEND nor NETRUN")?;
    let depth = depth(level.trim_ascii()).ok_or("the event level is neither ROOT nor a SUB-EVENT")?;
    Ok((keyword(unit, UNITS).unwrap_or(Unit::Other), clock, depth, label))
}

/// `ROOT` is 0, `SUB-EVENT` 1, `SUB-SUB-EVENT` 2, and so on.
fn depth(mut level: &[u8]) -> Option<u8> {
    let mut depth = 0u8;
    while let Some((prefix, rest)) = level.split_first_chunk::<4>()
        && prefix.eq_ignore_ascii_case(b"SUB-")
    {
        depth = depth.checked_add(1)?;
        level = rest;
    }
    let last: &[u8] = if depth == 0 { b"ROOT" } else { b"EVENT" };
    (level.eq_ignore_ascii_case(last) && usize::from(depth) < crate::limits::MAX_NESTING).then_some(depth)
}

#[inline]
fn integer(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() {
        return None;
    }
    let mut number = 0u64;
    for &digit in digits {
        let digit = char::from(digit).to_digit(10)?;
        number = number.checked_mul(10)?.checked_add(digit.into())?;
    }
    Some(number)
}

/// Times and counts are whole numbers, so `1.234` among them is a spreadsheet's work and no fraction.
fn other_value(field: &[u8], unit: Unit, depth: u8) -> Result<Value<'_>, Fault> {
    let fault = "the time is not a whole number";
    let text = str::from_utf8(field).map_err(|_| fault)?;
    let has_digits = text.bytes().any(|byte| byte.is_ascii_digit());
    if has_digits && unit == Unit::Other {
        decimal(field).map(Value::Real).ok_or("the time is not a number")
    } else if !has_digits && (unit == Unit::Other || depth > 1) {
        Ok(Value::Text(text))
    } else {
        Err(fault)
    }
}

/// The standard parser's tables would take a fifth of a firmware's flash, for one row of a file.
fn decimal(field: &[u8]) -> Option<f64> {
    let (whole, fraction) = field.split_at_checked(field.iter().position(|&byte| byte == b'.')?)?;
    let fraction = fraction.get(1..)?;
    let scale = fraction.iter().fold(1.0, |scale, _| scale * 10.0);
    Some((integer(whole)? as f64 * scale + integer(fraction)? as f64) / scale)
}

#[inline]
fn without_padding(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., b',' | b' ' | b'\t' | b'\r'] = text {
        text = rest;
    }
    text
}

/// Ends the label of an operator.
const UNIT: &[u8] = b" (cycles)";

/// Names keep their commas, so an operator's label ends at the first comma that follows its unit.
fn before_further_columns(rest: &[u8], header: Header) -> &[u8] {
    let mut before_commas = memchr::memchr_iter(b',', rest).filter_map(|comma| rest.get(..comma)).peekable();
    let first_column = before_commas.peek().copied();
    match before_commas.find(|label| label.ends_with(UNIT)) {
        Some(with_unit) => with_unit,
        None if header.lists_sources && !rest.ends_with(UNIT) => first_column.unwrap_or(rest),
        None => rest,
    }
}

#[inline]
fn identifier(rest: &[u8], header: Header) -> Result<&str, Fault> {
    let rest = without_padding(rest).trim_ascii_start();
    let is_last_column = !header.lists_sources && rest.ends_with(UNIT);
    let label = if is_last_column { rest } else { before_further_columns(rest, header) };
    match label {
        [] => Err("the event identifier is empty"),
        [b'"', .., b'"'] => Err("the event identifier is in quotes"),
        _ if label.len() > MAX_NAME_BYTES => Err("the event identifier passes the limit of 64 KiB"),
        _ => str::from_utf8(label).map_err(|_| "the event identifier is not UTF-8"),
    }
}
