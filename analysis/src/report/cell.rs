use crate::text;

/// What a sentence or a cell is to the reader. It picks the colour, never the meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// The answer, or the title of a section.
    Headline,
    /// Belongs to the sentence before it.
    Detail,
    Plain,
    Good,
    Warning,
    Bad,
    /// A caveat or the next step.
    Aside,
}

/// A value that is still a number in a spreadsheet, and reads well in a terminal.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Empty,
    Text(String),
    /// Text that a terminal colours.
    Marked(Tone, String),
    Integer(i128),
    /// Shown to four significant digits.
    Real(f64),
    /// Shown with this many decimals and this unit; from 1,000 on, in groups.
    Fixed(f64, usize, &'static str),
    /// A fraction, shown as a percentage with a bar.
    Share(f64),
    Bytes(u64),
}

impl Cell {
    /// As a person reads it.
    pub(super) fn shown(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text) | Self::Marked(_, text) => text::inert(text).into_owned(),
            Self::Integer(value) => text::grouped(*value),
            Self::Real(value) => text::significant(*value, 4),
            Self::Fixed(value, decimals, "") => fixed(*value, *decimals),
            Self::Fixed(value, decimals, unit) => format!("{} {unit}", fixed(*value, *decimals)),
            Self::Share(fraction) => format!("{:.1} %", 100.0 * fraction),
            Self::Bytes(count) => text::bytes(*count),
        }
    }

    pub(super) fn number(&self) -> Option<f64> {
        match *self {
            Self::Empty | Self::Text(_) | Self::Marked(..) => None,
            Self::Integer(value) => Some(value as f64),
            Self::Bytes(count) => Some(count as f64),
            Self::Real(value) | Self::Fixed(value, ..) | Self::Share(value) => Some(value),
        }
    }

    /// In full, without a unit.
    pub(super) fn exact(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text) | Self::Marked(_, text) => text.clone(),
            Self::Integer(value) => value.to_string(),
            Self::Bytes(count) => count.to_string(),
            Self::Real(value) | Self::Fixed(value, ..) | Self::Share(value) => value.to_string().to_lowercase(),
        }
    }
}

fn fixed(value: f64, decimals: usize) -> String {
    /// Up to here a number fits the integer that is grouped.
    const LARGEST_GROUPED: f64 = 1e30;
    if (1000.0..LARGEST_GROUPED).contains(&value.abs()) {
        return text::grouped(value.round() as i128);
    }
    // A small negative value would otherwise show as -0.0.
    let rounds_to_zero = value.abs() * 10f64.powi(decimals as i32) < 0.5;
    let value = if rounds_to_zero { 0.0 } else { value };
    format!("{value:.decimals$}").to_lowercase()
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text) }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
