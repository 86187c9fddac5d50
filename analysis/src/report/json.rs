use std::io::{self, Write};

use serde::Serialize;

/// A float that survives JSON: one that is not finite becomes `"inf"`, `"-inf"` or `"nan"`, where
/// a bare `f64` would become `null`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Default)]
pub(crate) struct Real(pub f64);

impl Serialize for Real {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() {
            serializer.serialize_f64(self.0)
        } else {
            serializer.serialize_str(&self.0.to_string().to_lowercase())
        }
    }
}

pub(super) fn write(body: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        schema: u32,
        #[serde(flatten)]
        body: &'a T,
    }
    // A concrete buffer keeps serde's many small writes from going through the trait object.
    let mut out = io::BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, &Versioned { schema: 1, body })?;
    writeln!(out)?;
    out.flush()
}
