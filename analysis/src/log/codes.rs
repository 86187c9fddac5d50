//! QNN's error codes, and the causes that have been seen behind each.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::messages::pattern;
use super::sign::Rank;
use crate::finding::failure::Cause::{self, *};

pub(super) struct Code {
    pub(super) number: u16,
    /// Without `QNN_`. It is empty where the headers have none.
    pub(super) name: &'static str,
    /// A word that the message must have, where the causes depend on the step that failed.
    step: &'static str,
    pub(super) causes: &'static [Cause],
}

const fn code(number: u16, name: &'static str, causes: &'static [Cause]) -> Code {
    Code { number, name, step: "", causes }
}

const MEM_ALLOC: &str = "COMMON_ERROR_MEM_ALLOC";
const VALIDATION_FAILURE: u16 = 3110;

const CODES: &[Code] = &[
    Code { step: "finaliz", ..code(1002, MEM_ALLOC, &[OpCreate, TcmTooSmall, GraphTooLarge]) },
    Code { step: "binary", ..code(1002, MEM_ALLOC, &[PdMemory, WeightsMap]) },
    code(1002, MEM_ALLOC, &[OpCreate, TcmTooSmall, GraphTooLarge, PdMemory, WeightsMap]),
    code(1003, "COMMON_ERROR_SYSTEM", &[SkelOpen, DspCrash]),
    code(1007, "COMMON_ERROR_SYSTEM_COMMUNICATION", &[DspCrash]),
    code(1008, "COMMON_ERROR_INCOMPATIBLE_BINARIES", &[LibMismatch]),
    code(1009, "COMMON_ERROR_LOADING_BINARIES", &[LibLoad]),
    Code { step: "exec", ..code(1100, "COMMON_ERROR_GENERAL", &[ExecFailed]) },
    code(VALIDATION_FAILURE, "OP_PACKAGE_ERROR_VALIDATION_FAILURE", &[OpRejected, OpNeedsArch, NoFp16]),
    code(4000, "BACKEND_ERROR_CANNOT_INITIALIZE", &[SkelOpen, SocUnsupported]),
    code(5000, "CONTEXT_ERROR_INVALID_ARGUMENT", &[BinaryTooNew, ArchMismatch]),
    code(5005, "CONTEXT_ERROR_CREATE_FROM_BINARY", &[ArchMismatch, VtcmMismatch, WeightsMap, NoMatchingSoc]),
    code(6001, "GRAPH_ERROR_INVALID_HANDLE", &[BadGraphHandle]),
    code(6031, "GRAPH_ERROR_ABORTED", &[ExecFailed]),
    code(6033, "GRAPH_ERROR_TIMED_OUT", &[ExecTimeout]),
    code(7005, "TENSOR_ERROR_UNSUPPORTED_TENSOR_PARAM", &[TensorParam]),
    code(14001, "DEVICE_ERROR_INVALID_CONFIG", &[SkelOpen, SkelPathSeparator, LibMismatch, UnknownSoc]),
    code(30010, "", &[NotAContextBinary]),
];

/// A number is a code only right after a word for one: process ids, times and sizes look the same.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:err(?:or)?(?: code)?|failed(?: with)?|status|result|returned)[\s:=(]*",
        r"(?:0x(?<hex>[0-9a-f]+)|(?<decimal>\d+(?:\.\d+)?))|QNN_(?-i:(?<name>[A-Z_]+_ERROR_[A-Z_]+))",
    ))
});

impl Code {
    /// The first known code in a message that reports a failure, and where it stands.
    pub(super) fn find(message: &str) -> Option<(usize, &'static Self)> {
        let lowercase = message.to_ascii_lowercase();
        for mention in MENTION.captures_iter(message.as_bytes()) {
            let number = number_in(&mention);
            let name = group(&mention, "name");
            for code in CODES {
                let is_meant = number == Some(code.number) || name == Some(code.name);
                if is_meant && lowercase.contains(code.step) {
                    return Some((mention.get_match().start(), code));
                }
            }
        }
        None
    }

    pub(super) fn rank(&self) -> Rank {
        if self.number == VALIDATION_FAILURE { Rank::Refusal } else { Rank::Code }
    }
}

fn number_in(mention: &Captures<'_>) -> Option<u16> {
    let status: u64 = match group(mention, "hex") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => group(mention, "decimal")?.parse().ok()?,
    };
    // The API's code is the low 16 bits of a status.
    Some(status as u16)
}

fn group<'a>(mention: &Captures<'a>, name: &str) -> Option<&'a str> {
    str::from_utf8(mention.name(name)?.as_bytes()).ok()
}
