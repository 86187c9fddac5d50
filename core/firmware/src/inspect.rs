//! What a context binary was compiled for, and what it takes and gives.

use qnnscope_core::format::model::context_binary::ContextBinary;
use qnnscope_core::model::TensorInfo;

pub fn log(binary: &ContextBinary<'_>) {
    let soc_model = binary.soc_model.unwrap_or(0);
    let htp_arch = binary.htp_arch.unwrap_or(0);
    defmt::info!("context {=str}: soc_model={=u32} htp_arch={=u32}", binary.build_id, soc_model, htp_arch);
    for graph in binary.graphs() {
        let build = graph.build.unwrap_or_default();
        defmt::info!(
            "graph {=str}: vtcm_bytes={=u32} spill_fill_bytes={=u64}",
            graph.name,
            build.vtcm_bytes,
            build.spill_fill_bytes
        );
        for tensor in graph.inputs().chain(graph.outputs()) {
            log_tensor(&tensor);
        }
    }
}

fn log_tensor(tensor: &TensorInfo<'_>) {
    let data_type = tensor.data_type.name().unwrap_or("unknown");
    defmt::info!("tensor {=str}: dtype={=str} shape={=[?]}", tensor.name, data_type, *tensor.shape);
    if let Some(encoding) = tensor.encoding {
        defmt::info!(
            "encoding {=str}: scale={=f64} offset={=i32}",
            tensor.name,
            encoding.scale.into(),
            encoding.offset
        );
    }
}
