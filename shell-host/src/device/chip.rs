//! The chip to compile for.

use std::fmt;
use std::str::FromStr;

use qnnscope_analysis::internal::loading::FIRST_HTP_ARCH;
use qnnscope_analysis::internal::text::listed;
use qnnscope_core::model::Soc;
use serde::{Deserialize, Serialize};

/// The compiler asks for this much VTCM whatever the chip has.
const DEFAULT_VTCM_MB: u32 = 4;
/// In place of a size, this asks the compiler for all that the chip has.
const ALL_VTCM: u32 = 0;
/// QNN counts its chips from 1, and has reached about 120. A larger number is a part's, such as 8650.
const MOST_ID: u32 = 499;

/// By QNN's `soc_model`. A later SDK knows chips that this release does not list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Chip {
    pub(crate) model: u32,
}

impl Chip {
    pub(crate) fn listed(self) -> Option<&'static Soc> {
        Soc::from_model(self.model)
    }

    pub(crate) fn lacks_htp(self) -> bool {
        self.listed().is_some_and(|soc| soc.arch < FIRST_HTP_ARCH)
    }

    /// The VTCM to compile for, where the default may be more than the chip has. Such a binary would not load.
    pub(crate) fn vtcm_limit_mb(self) -> Option<u32> {
        match self.listed() {
            Some(soc) => soc.vtcm_mb.filter(|&size| size < DEFAULT_VTCM_MB),
            None => Some(ALL_VTCM),
        }
    }
}

impl From<&Soc> for Chip {
    fn from(soc: &Soc) -> Self {
        Self { model: soc.model }
    }
}

impl FromStr for Chip {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (Soc::find(text), text.trim().parse()) {
            (Some(soc), _) => Ok(soc.into()),
            (None, Ok(model @ 1..=MOST_ID)) => Ok(Self { model }),
            (None, Ok(number)) => {
                Err(format!("QNN's ids go from 1 to {MOST_ID}, and {number} is no chip's name; {}", known_chips()))
            }
            _ => Err(how_to_name_a_chip()),
        }
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.listed() {
            Some(soc) => f.write_str(soc.part),
            None => write!(f, "SoC {}", self.model),
        }
    }
}

/// For a question that needs the chip's figures.
pub(crate) fn soc(text: &str) -> Result<&'static Soc, String> {
    let chip: Chip = text.parse()?;
    chip.listed().ok_or_else(|| format!("this release has no figures for {chip}, though `compile` and `run` take it"))
}

fn how_to_name_a_chip() -> String {
    format!("give a part number, a name such as \"8 Gen 3\", or QNN's id (soc_model); {}", known_chips())
}

fn known_chips() -> String {
    let parts = Soc::all().iter().map(|soc| soc.part).filter(|part| !part.starts_with("SoC"));
    format!("known are {}", listed(parts, usize::MAX))
}
