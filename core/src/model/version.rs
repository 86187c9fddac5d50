use core::fmt;

/// A version of the SDK or of one of its interfaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Version {
    /// The 2 of 2.47.0.
    pub major: u32,
    /// The 47.
    pub minor: u32,
    /// The 0.
    pub patch: u32,
}

impl Version {
    /// Takes `2.47`, `2.47.0` and a build id such as `v2.47.0.260601114230`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii().as_bytes();
        let digits = text.strip_prefix(b"v").or(text.strip_prefix(b"V")).unwrap_or(text);
        let number = |part: &[u8]| str::from_utf8(part).ok()?.parse().ok();
        let mut parts = digits.split(|&byte| byte == b'.');
        let major = number(parts.next()?)?;
        let minor = number(parts.next()?)?;
        let patch = match parts.next() {
            Some(part) => number(part)?,
            None => 0,
        };
        Some(Self { major, minor, patch })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
