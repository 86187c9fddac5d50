pub(super) use crate::accuracy::overrides::{for_onnx_runtime, for_the_sdk, has_fixes};
