//! One tensor against its reference, over all samples.

use qnnscope_core::Result;
use qnnscope_core::capture::{Score, Writer};
use qnnscope_core::compare::{Metric, Sums};
use qnnscope_core::evidence::{Evidence, Grid};
use qnnscope_core::model::{DataType, Samples, TensorInfo};

use crate::samples::Files;

#[inline(never)]
pub fn score(tensor: &TensorInfo<'_>, files: &Files, capture: &mut Writer<impl embedded_io::Write>) -> Result<()> {
    let &TensorInfo { name, data_type, shape, encoding, .. } = tensor;
    let grid = encoding.and_then(|encoding| Grid::new(data_type, encoding));
    let mut score = Score::new(name, data_type, shape, Sums::default(), Evidence::new(grid, None));
    score.encoding = encoding;
    score.samples = 0;

    let references = files.samples_of("reference/", name, ".raw");
    for (reference, device) in references.zip(files.samples_of("device/", name, "_native.raw")) {
        let reference = Samples::new(reference, DataType::F32, None)?;
        let device = Samples::new(device, data_type, encoding)?;
        score.sums.add(reference, device)?;
        score.evidence.add(reference, device, &mut [], 1, 0)?;
        score.samples += 1;
    }
    defmt::info!(
        "score {=str}: samples={=u64} sqnr_db={=f64} cosine={=f64} mse={=f64} max_abs={=f64}",
        name,
        score.samples,
        score.sums.metric(Metric::SqnrDb),
        score.sums.metric(Metric::Cosine),
        score.sums.metric(Metric::Mse),
        score.sums.metric(Metric::MaxAbs),
    );
    capture.score(&score)
}
