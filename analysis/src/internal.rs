//! What qnnscope's own shells need besides the public API, to run models and to write files.
//!
//! No other program may use it: any release can change it.

pub mod accuracy {
    pub use crate::accuracy::parse_metric;
}

pub mod bytes {
    pub use crate::bytes::Owner;
}

pub mod convert {
    pub use crate::convert::{Direction, Stated};
    pub use crate::model::overrides::Version;
}

pub mod error {
    pub use crate::error::InFile;
}

pub mod experiment {
    pub use crate::experiment::{
        Array, Executor, Quantized, Run, Values, Variant, Wanted, debug, folder, inputs, mend, onnx, placement,
        quantized_io, reference, steps,
    };
}

pub mod load {
    pub use crate::load::{
        Input, InputList, capture, exports, files_below, htp_config, model, profile, results, shipment, stays_inside,
    };
}

pub mod loading {
    pub use crate::loading::FIRST_HTP_ARCH;
}

pub mod log {
    pub use crate::log::diagnose;
}

pub mod model {
    pub use crate::model::{About, Context, ContextGraph, Holds, Kind, Model, htp_config, llm, results, setting};

    pub mod graph {
        pub use crate::model::graph::{Graph, Tensor, composed, names};
    }

    pub mod samples {
        pub use crate::model::samples::Stored;
    }
}

pub mod question {
    pub use crate::question::conversion::Convert;
    pub use crate::question::rewriting::Rewrite;
}

pub mod report {
    pub use crate::report::{Cell, ENDINGS, Report, Table, Tone, mended, reference};
}

pub mod speed {
    pub use crate::speed::robust;
}

pub mod text {
    pub use crate::text::{bytes, counted, inert, listed, significant};
}

pub mod workspace {
    pub use crate::workspace::Array;
}
