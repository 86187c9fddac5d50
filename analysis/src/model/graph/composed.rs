//! The names that a DLC's tensors take when the runtime composes its graph. It keeps the operators' names,
//! but spells each tensor's in letters, digits and `_`, and numbers those that then clash.

use foldhash::HashMap;

use super::op::Op;
use super::structure::Graph;

/// Each byte of another character becomes `_`, and a leading digit gets one before it.
pub fn spelling(name: &str) -> String {
    let mut spelt = String::new();
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        spelt.push('_');
    }
    for byte in name.bytes() {
        spelt.push(if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' });
    }
    spelt
}

/// Every name that these tensors of `dlc` could get. Which of several alike gets which number is up to the runtime.
pub fn possible_names(dlc: &Graph, tensors: &[String]) -> Vec<String> {
    let mut sharers = HashMap::<String, usize>::default();
    for tensor in &dlc.tensors {
        *sharers.entry(spelling(&tensor.name)).or_default() += 1;
    }
    let mut names = Vec::new();
    for tensor in tensors {
        let spelt = spelling(tensor);
        // Taken out, so that many tensors alike list their numbers only once.
        let mut unnumbered = sharers.insert(spelt.clone(), 1).unwrap_or(1);
        let mut number = 0;
        while unnumbered > 1 {
            let numbered = format!("{spelt}_{number}");
            // Another tensor may be called just that, and then has it or is numbered in its turn.
            if sharers.contains_key(&numbered) {
                names.push(format!("{numbered}_0"));
            } else {
                unnumbered -= 1;
            }
            names.push(numbered);
            number += 1;
        }
        names.push(spelt);
    }
    names
}

/// By its name in `composed`, each tensor's name in `dlc`: the one in the same place of the same operator.
pub fn original_names(dlc: &Graph, composed: &Graph) -> HashMap<String, String> {
    let mut names = HashMap::default();
    // This serves a tensor that no operator touches.
    for tensor in &dlc.tensors {
        names.insert(spelling(&tensor.name), tensor.name.clone());
    }
    let originals: HashMap<&str, &Op> = dlc.ops.iter().map(|op| (op.name.as_str(), op)).collect();
    for op in &composed.ops {
        let Some(original) = originals.get(op.name.as_str()) else { continue };
        for (ours, theirs) in [(&op.inputs, &original.inputs), (&op.outputs, &original.outputs)] {
            if ours.len() == theirs.len() {
                for (&ours, &theirs) in ours.iter().zip(theirs) {
                    names.insert(composed.tensors[ours].name.clone(), dlc.tensors[theirs].name.clone());
                }
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(tensors: &[&str]) -> Graph {
        let mut graph = Graph::new("chain");
        for (number, pair) in tensors.windows(2).enumerate() {
            let (inputs, outputs) = (vec![graph.tensor_named(pair[0])], vec![graph.tensor_named(pair[1])]);
            graph.add_op(Op { name: format!("node{number}"), inputs, outputs, ..Op::default() });
        }
        graph
    }

    /// The composed names are those that QNN 2.51 gave.
    #[test]
    fn clashing_names_are_told_apart_by_their_operators() {
        let original = ["12", "a/b", "a.b", "a_b", "层一", "层二", "_12"];
        let composed = ["_12", "a_b", "a_b_0", "a_b_1", "______", "_______0", "_12_0"];
        let names = original_names(&chain(&original), &chain(&composed));
        assert_eq!(composed.map(|name| names[name].as_str()), original);
        for (original_name, composed_name) in original.iter().zip(composed) {
            let possible = possible_names(&chain(&original), &[original_name.to_string()]);
            assert!(possible.iter().any(|name| name == composed_name), "{original_name}: {possible:?}");
        }
        assert_eq!(possible_names(&chain(&["x/y", "x_y_0"]), &["x/y".into()]), ["x_y"]);
    }
}
