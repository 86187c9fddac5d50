//! The forms that a report is written in.

/// A form of an answer, as a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A timeline for Perfetto.
    Trace,
    /// The fix, for the SDK's `--quantization_overrides`.
    Encodings,
    /// The fix, as ONNX Runtime's `TensorQuantOverrides`.
    OrtOverrides,
    /// The table that ExecuTorch's debugger writes.
    ExecuTorchCsv,
    /// The whole answer, for scripts.
    Json,
    /// The main table.
    Csv,
    /// The sentences and the tables.
    Markdown,
    /// A workbook, with a sheet for each table.
    Xlsx,
    /// The graph, as a picture.
    Svg,
    /// The graph, for Graphviz.
    Dot,
    /// One page that needs no network.
    Html,
}

/// A longer ending stands before a shorter one that it ends with.
pub const ENDINGS: &[(&str, Format)] = &[
    (".trace.json", Format::Trace),
    (".encodings", Format::Encodings),
    (".encodings.json", Format::Encodings),
    (".overrides.json", Format::OrtOverrides),
    (".nodes.csv", Format::ExecuTorchCsv),
    (".json", Format::Json),
    (".csv", Format::Csv),
    (".md", Format::Markdown),
    (".xlsx", Format::Xlsx),
    (".svg", Format::Svg),
    (".dot", Format::Dot),
    (".html", Format::Html),
];
