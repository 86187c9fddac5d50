//! QNN's types that stand for several operators, of which a parameter selects one. The same operator has
//! a type of its own in other files, as `Eltwise_Binary` with operation 0 is `ElementWiseAdd`.

/// In the order of QNN's codes for `operation`.
const NEURONS: &[&str] =
    &["Elu", "Gelu", "HardSigmoid", "HardSwish", "Relu", "ReluMinMax", "Sigmoid", "Softplus", "Tanh"];

/// In the order of QNN's codes for `operation`.
const BINARY: &[&str] = &[
    "ElementWiseAdd",
    "ElementWiseAnd",
    "ElementWiseDivide",
    "ElementWiseEqual",
    "ElementWiseFloorDiv",
    "ElementWiseFmod",
    "ElementWiseGreater",
    "ElementWiseGreaterEqual",
    "ElementWiseLess",
    "ElementWiseLessEqual",
    "ElementWiseMaximum",
    "ElementWiseMinimum",
    "ElementWiseMod",
    "ElementWiseMultiply",
    "ElementWiseNotEqual",
    "ElementWiseOr",
    "ElementWisePower",
    "ElementWiseSquaredDifference",
    "ElementWiseSubtract",
    "ElementWiseXor",
];

/// In the order of QNN's codes for `operation`.
const UNARY: &[&str] = &[
    "ElementWiseAbs",
    "ElementWiseAsin",
    "ElementWiseAtan",
    "ElementWiseCeil",
    "ElementWiseCos",
    "ElementWiseExp",
    "ElementWiseFloor",
    "ElementWiseLog",
    "ElementWiseNeg",
    "ElementWiseNot",
    "ElementWiseReciprocal",
    "ElementWiseRound",
    "ElementWiseRsqrt",
    "ElementWiseSign",
    "ElementWiseSin",
    "ElementWiseSquareRoot",
];

const TERNARY: &[&str] = &["ElementWiseSelect"];

/// These have no codes: `pool_type` names one.
const POOLS: &[&str] = &["PoolAvg2d", "PoolAvg3d", "PoolMax2d", "PoolMax3d", "L2Pool2d"];

/// The types that `kind` stands for; empty if it is a type like any other.
pub(super) fn members(kind: &str) -> &'static [&'static str] {
    match kind {
        "ElementWiseNeuron" | "Neuron" => NEURONS,
        "ElementWiseBinary" | "Eltwise_Binary" => BINARY,
        "ElementWiseUnary" | "Eltwise_Unary" => UNARY,
        "Eltwise_Ternary" => TERNARY,
        "Pool" | "Pool3d" => POOLS,
        _ => &[],
    }
}

/// The member of the family `kind` that a code or a name selects.
pub(super) fn member(kind: &str, code: Option<u32>, name: &[u8]) -> Option<&'static str> {
    let members = members(kind);
    if let Some(named) = members.iter().find(|member| member.as_bytes() == name) {
        return Some(named);
    }
    if members == POOLS {
        return None;
    }
    members.get(code? as usize).copied()
}
