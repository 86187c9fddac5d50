//! LiteRT models.

use qnnscope_core::Result;
use qnnscope_core::format::model::context_binary::ContextBinary;
use qnnscope_core::format::model::tflite::{self, Operator, Tflite};

use super::payload::Payloads;
use crate::load::Input;
use crate::model::{Dim, Method, Model, Port, Step, Work};

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let file = Tflite::parse(&input.bytes)?;
    let stamp = file.stamp()?;
    if let Some((vendor, soc)) = stamp {
        model.details.push(("compiled for", format!("{vendor} {soc}")));
    }
    let mut payloads = Payloads::within(&input.bytes);
    for subgraph in file.subgraphs()? {
        let subgraph = subgraph?;
        let mut steps = Vec::new();
        for (index, operator) in (0..).zip(subgraph.operators()?) {
            let on_cpu = |op_type| Work::Cpu { name: String::new(), op_type, reason: None };
            let work = match operator? {
                Operator::Dispatch { graph, payload } if ContextBinary::recognises(payload) => {
                    let payload = payloads.add(model, &input.bytes.keep(payload))?;
                    model.graphs.extend(payloads.graph(payload, graph)?);
                    Work::Qnn { graph: graph.to_owned(), payload: Some(payload), compile_spec: None }
                }
                Operator::Custom(name) => on_cpu(name.to_owned()),
                Operator::Builtin(code) => on_cpu(builtin_name(code)),
                _ => Work::Delegate { backend: stamp.map_or("another vendor", |(vendor, _)| vendor).to_owned() },
            };
            steps.push(Step { index, work });
        }
        model.methods.push(Method {
            name: subgraph.name.to_owned(),
            inputs: subgraph.inputs()?.map(port).collect::<Result<_>>()?,
            outputs: subgraph.outputs()?.map(port).collect::<Result<_>>()?,
            steps,
            planned_bytes: None,
        });
    }
    Ok(())
}

fn port(port: Result<tflite::Port<'_>>) -> Result<Port> {
    let tflite::Port { name, data_type, shape, .. } = port?;
    Ok(Port { name: name.to_owned(), data_type, dims: shape.iter().copied().map(Dim::Fixed).collect(), value: None })
}

/// The operators that most often stay beside a partition have their names.
fn builtin_name(code: u32) -> String {
    const NAMES: [(u32, &str); 12] = [
        (0, "ADD"),
        (2, "CONCATENATION"),
        (3, "CONV_2D"),
        (6, "DEQUANTIZE"),
        (9, "FULLY_CONNECTED"),
        (18, "MUL"),
        (22, "RESHAPE"),
        (25, "SOFTMAX"),
        (36, "GATHER"),
        (39, "TRANSPOSE"),
        (53, "CAST"),
        (114, "QUANTIZE"),
    ];
    match NAMES.iter().find(|(known, _)| *known == code) {
        Some((_, name)) => (*name).to_owned(),
        None => format!("builtin operator {code}"),
    }
}
