//! What is known of the model whose tensors are compared.

use crate::model::graph::{self, Encoding, Graph, Level, Tensor};

#[derive(Debug, Default)]
pub struct Subject {
    /// The graphs of all files, merged.
    pub graphs: Vec<Graph>,
    /// The float model with its weights, where it is at hand.
    pub float_model: Option<Graph>,
    /// The whole source model. Merging it into its partitions loses what runs on the CPU.
    pub(super) whole_model: Option<Graph>,
}

impl Subject {
    /// Takes each file's graphs.
    pub fn new(mut files: Vec<Vec<Graph>>) -> Self {
        for graph in files.iter_mut().flatten() {
            add_device_names(graph);
        }
        let float_model = files.iter().flatten().find(|graph| is_float_model(graph)).cloned();
        let is_whole = |graph: &&Graph| graph.level == Level::Source && graph.partition.is_none();
        let whole_model = files.iter().flatten().find(is_whole).cloned();
        Self { graphs: graph::merge(files), float_model, whole_model }
    }
}

fn is_float_model(graph: &Graph) -> bool {
    let is_weight = |tensor: &Tensor| tensor.data.is_some() && tensor.shape.is_some_and(|shape| shape.len() >= 2);
    graph.level == Level::Source
        && graph.tensors.iter().any(is_weight)
        && graph.tensors.iter().all(|tensor| tensor.encoding == Encoding::None)
}

/// The names that a graph's tensors take on their way to the device, beyond the usual spellings.
fn add_device_names(graph: &mut Graph) {
    for id in 0..graph.tensors.len() {
        // ONNX Runtime's layout pass names a float tensor after the node that writes it.
        if graph.level == Level::Source
            && let Some(node) = graph.producer(id)
            && node.outputs.len() == 1
            && graph.tensor_id(&node.name).is_none()
        {
            let name = node.name.clone();
            graph.tensors[id].aliases.push(name);
        }
        // Composing a DLC replaces each byte of a character, where file names replace the whole of it.
        let tensor = &mut graph.tensors[id];
        if graph.level == Level::Converted && !tensor.name.is_ascii() {
            tensor.aliases.push(graph::composed::spelling(&tensor.name));
        }
    }
}
