//! What the page shows.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::graph::{Graph, OpPlace};
use crate::report::Real;
use crate::report::draw::{Colouring, Mark, Marks, Picture, Status, View};

/// Any part may be empty, and is then left out.
#[derive(Debug, Default)]
pub(crate) struct Page<'a> {
    pub title: String,
    pub verdict: Verdict,
    /// Such as that the cycles are the emulator's.
    pub caveats: Vec<String>,
    /// In the order of the graphs.
    pub rows: Vec<Row>,
    pub graphs: &'a [Graph],
    pub latencies: Vec<Latency>,
}

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub headline: String,
    pub evidence: String,
    pub advice: String,
    /// A sentence for each further fault.
    pub further: Vec<String>,
    /// The culprit's index in [`Page::rows`], which the page opens on.
    pub culprit: Option<usize>,
}

/// An operator, a tensor, or an operator with the tensor that it writes.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Row {
    pub operator: String,
    /// The operator's type.
    pub kind: String,
    pub tensor: String,
    pub status: Status,
    pub sqnr_db: Option<Real>,
    /// The SQNR of the reference once it is quantized with the tensor's own encoding.
    pub floor_db: Option<Real>,
    pub cosine: Option<Real>,
    pub max_abs: Option<Real>,
    /// The fraction of the reference that lies outside the encoding's range.
    pub clipped: Option<Real>,
    pub cycles: Option<Real>,
    /// The fraction of its graph's cost.
    pub share: Option<Real>,
    pub fused_into: String,
    pub encoding: String,
    pub source: String,
    /// Among [`Page::graphs`].
    #[serde(serialize_with = "graph_and_operator")]
    pub op: Option<OpPlace>,
    pub histograms: Option<Histograms>,
}

fn graph_and_operator<S: serde::Serializer>(place: &Option<OpPlace>, serializer: S) -> Result<S::Ok, S::Error> {
    place.map(|place| [place.graph, place.op]).serialize(serializer)
}

/// Counts in equal bins from `low` to `high`.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Histograms {
    pub low: f64,
    pub high: f64,
    pub reference: Vec<u64>,
    pub device: Vec<u64>,
    /// The lowest and highest value of the encoding.
    pub representable: Option<(f64, f64)>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Latency {
    pub graph: String,
    /// The time of each run, in order.
    pub micros: Vec<f64>,
    /// How many of the first runs are left out of the figures.
    pub warmup: usize,
}

impl Page<'_> {
    /// By accuracy where anything was compared, and otherwise by cost.
    pub(crate) fn colouring(&self) -> Colouring {
        if self.rows.iter().any(|row| row.status != Status::NotCompared) {
            Colouring::Accuracy
        } else if self.rows.iter().any(|row| row.share.is_some()) {
            Colouring::Cost
        } else {
            Colouring::Plain
        }
    }

    /// The page's graph as a file of its own.
    pub(crate) fn write_svg(&self, colouring: Colouring, out: &mut dyn Write) -> io::Result<()> {
        let picture = self.picture().captioned(self.caveats.clone());
        if picture.is_empty() {
            return Err(io::Error::other("there is no graph to draw; give one with --graph"));
        }
        picture.write_svg(colouring, out)
    }

    pub(super) fn picture(&self) -> Picture {
        let mut marks = Marks::default();
        for row in &self.rows {
            let Some(place) = row.op else { continue };
            let sqnr_db = row.sqnr_db.map(|db| db.0);
            let share = row.share.map(|share| share.0);
            let mark = marks.entry(place).or_default();
            // An operator with several outputs has a row for each, and only one cost.
            *mark = Mark { share: mark.share.or(share), ..mark.and(Mark { status: row.status, sqnr_db, share }) };
        }
        Picture::new(self.graphs, &marks, View::Folded)
    }
}
