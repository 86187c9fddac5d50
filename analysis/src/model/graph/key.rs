//! Which graph a model, a profile or a set of results speaks of.

use std::fmt;

/// What one file says to identify a graph. What it does not say is `None`.
///
/// A key alone seldom settles which graph is meant: ExecuTorch calls every partition `forward`, a
/// profile does not name its method, and a graph JSON is named after its file. So keys first rule graphs
/// out, by [`Self::may_be`]. Shared tensors and operators then choose among the rest, and the name only
/// breaks a tie.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GraphKey<'a> {
    /// The framework's entry point that calls it.
    pub method: Option<&'a str>,
    pub name: Option<&'a str>,
    /// For ExecuTorch, the instruction that calls it.
    pub partition: Option<u32>,
}

impl<'a> GraphKey<'a> {
    /// For a file that says only which partition it is about, if that, as a dump of tensors does.
    pub fn of_partition(partition: Option<u32>) -> Self {
        Self { partition, ..Self::default() }
    }

    /// Whether nothing that both keys state rules out that they are of one graph. Names never do.
    pub fn may_be(self, other: GraphKey<'_>) -> bool {
        !differ(self.method, other.method) && !differ(self.partition, other.partition)
    }

    /// Whether both have a name, and it is the same.
    pub fn is_namesake(self, other: GraphKey<'_>) -> bool {
        self.name.is_some() && self.name == other.name
    }
}

/// The name, with the partition where that tells it from its method's other graphs: `forward #2`.
impl fmt::Display for GraphKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name.unwrap_or_default())?;
        match self.partition {
            Some(partition) if partition > 0 => write!(f, " #{partition}"),
            _ => Ok(()),
        }
    }
}

/// Whether two files both state a value, and not the same one.
pub(super) fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_some() && b.is_some() && a != b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stated_method_or_partition_rules_a_graph_out() {
        let model = GraphKey { method: Some("decode"), name: Some("forward"), partition: Some(2) };
        assert!(model.may_be(GraphKey::default()));
        assert!(model.may_be(GraphKey::of_partition(Some(2))));
        assert!(model.may_be(GraphKey { name: Some("graph"), ..model }));
        assert!(!model.may_be(GraphKey::of_partition(Some(3))));
        assert!(!model.may_be(GraphKey { method: Some("prefill"), ..model }));
    }

    #[test]
    fn graphs_without_names_are_no_namesakes() {
        assert!(!GraphKey::default().is_namesake(GraphKey::default()));
    }
}
