/// A Snapdragon chip, as far as loading a model on its NPU is concerned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Soc {
    /// The part number, such as `SM8650`.
    pub part: &'static str,
    /// The name that it is sold under, or a second part number; may be empty.
    pub name: &'static str,
    /// QNN's `soc_model`, which is not the kernel's `soc_id`.
    pub model: u32,
    /// The Hexagon architecture: 75 is v75. The HTP backend needs 68 or later.
    pub arch: u32,
    /// Its VTCM in MiB, where known.
    pub vtcm_mb: Option<u32>,
    /// Whether it runs fp16 graphs, where known. This follows the chip, not the architecture.
    pub fp16: Option<bool>,
}

const fn soc(
    part: &'static str,
    name: &'static str,
    model: u32,
    arch: u32,
    vtcm_mb: Option<u32>,
    fp16: Option<bool>,
) -> Soc {
    Soc { part, name, model, arch, vtcm_mb, fp16 }
}

const KNOWN: &[Soc] = &[
    // A float graph compiles for this chip, yet one has been seen to fail on it.
    soc("SM8350", "888", 30, 68, Some(4), None),
    soc("SM7325", "778G", 35, 68, None, Some(false)),
    soc("QCM6490", "QCS6490", 93, 68, Some(2), Some(false)),
    soc("SA8295", "SA8295P", 39, 68, Some(8), Some(true)),
    soc("SM8450", "8 Gen 1", 36, 69, Some(8), Some(true)),
    soc("SM8475", "8+ Gen 1", 42, 69, Some(8), Some(true)),
    soc("SM7450", "7 Gen 1", 41, 69, None, Some(true)),
    soc("SM7475", "7+ Gen 2", 54, 69, None, Some(false)),
    soc("SXR2230P", "XR2 Gen 2", 53, 69, Some(8), Some(true)),
    soc("SM8550", "8 Gen 2", 43, 73, Some(8), Some(true)),
    soc("SM8635", "8s Gen 3", 68, 73, None, Some(false)),
    soc("SM7675", "7+ Gen 3", 70, 73, None, Some(false)),
    soc("SM6450", "6 Gen 1", 50, 73, None, Some(false)),
    soc("SC8380XP", "X Elite", 60, 73, None, Some(true)),
    soc("QCM8550", "", 66, 73, None, Some(true)),
    soc("QCS9100", "QCS9075", 77, 73, Some(8), Some(true)),
    soc("QCM6690", "", 78, 73, None, Some(false)),
    soc("SA8255", "", 52, 73, Some(8), Some(true)),
    soc("SSG2115P", "", 46, 73, Some(2), Some(false)),
    soc("SM8650", "8 Gen 3", 57, 75, Some(8), Some(true)),
    soc("QCS8300", "QCS8275", 82, 75, None, Some(true)),
    soc("SM8750", "8 Elite", 69, 79, Some(8), Some(true)),
    soc("SXR2330P", "", 75, 79, Some(8), Some(true)),
    soc("SM8850", "8 Elite Gen 5", 87, 81, Some(8), Some(true)),
    soc("SM8845", "8 Gen 5", 97, 81, Some(8), Some(true)),
    soc("SC8480XP", "X2 Elite", 88, 81, None, Some(true)),
    soc("SA8797", "", 72, 81, Some(16), Some(true)),
    soc("SM8250", "865", 21, 66, None, Some(false)),
];

impl Soc {
    /// Every chip that this release knows.
    pub const fn all() -> &'static [Self] {
        KNOWN
    }

    /// By QNN's `soc_model`.
    pub fn from_model(model: u32) -> Option<&'static Self> {
        KNOWN.iter().find(|soc| soc.model == model)
    }

    /// Takes `SM8650`, `sm8650-ab`, `SM8750P`, `8 Gen 3`, `Snapdragon 8gen3` or `57`.
    pub fn find(text: &str) -> Option<&'static Self> {
        fn letters(text: &str) -> impl Iterator<Item = u8> {
            text.bytes().filter(|&b| b.is_ascii_alphanumeric() || b == b'+').map(|b| b.to_ascii_lowercase())
        }
        /// Letters after a part number that mark a variant of the same chip.
        const VARIANTS: [&str; 5] = ["", "p", "aa", "ab", "ac"];
        let is = |known: &str| {
            if known.is_empty() {
                return false;
            }
            let spelt = |prefix, suffix| letters(text).eq(letters(prefix).chain(letters(known)).chain(letters(suffix)));
            spelt("snapdragon", "") || VARIANTS.into_iter().any(|variant| spelt("", variant))
        };
        if let Some(soc) = KNOWN.iter().find(|soc| is(soc.part) || is(soc.name)) {
            return Some(soc);
        }
        Self::from_model(text.trim_ascii().parse().ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_is_found_by_part_name_or_id() {
        let cases = [
            ("SM8650", 57),
            ("sm8650-AB", 57),
            ("Snapdragon 8 Gen 3", 57),
            ("57", 57),
            ("8+gen1", 42),
            ("8 gen 1", 36),
            ("SM8750P", 69),
            ("888", 30),
        ];
        for (text, model) in cases {
            assert_eq!(Soc::find(text).map(|soc| soc.model), Some(model), "{text}");
        }
        assert_eq!([Soc::find("8650"), Soc::find(""), Soc::find("p")], [None; 3]);
    }
}
