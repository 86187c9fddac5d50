//! A run as one HTML file that needs no network: the verdict, and what to explore it with.

mod html;

use std::io::{self, Write};

pub(crate) use html::write;
use serde::Serialize;

use super::Real;
pub(crate) use super::draw::{Colouring, Status};
use super::draw::{Mark, Marks, Picture, Place, View};
use crate::graph::Graph;

/// Any part may be empty, and is then left out.
#[derive(Debug, Default)]
pub(crate) struct Page<'a> {
    pub(crate) title: String,
    pub(crate) verdict: Verdict,
    /// Such as that the cycles are the emulator's.
    pub(crate) caveats: Vec<String>,
    /// In the order of the graphs.
    pub(crate) rows: Vec<Row>,
    pub(crate) graphs: &'a [Graph],
    pub(crate) latencies: Vec<Latency>,
}

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub(crate) headline: String,
    pub(crate) evidence: String,
    pub(crate) advice: String,
    /// A sentence for each further fault.
    pub(crate) further: Vec<String>,
    /// The culprit's index in [`Page::rows`], which the page opens on.
    pub(crate) culprit: Option<usize>,
}

/// An operator, a tensor, or an operator with the tensor that it writes.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Row {
    pub(crate) operator: String,
    /// The operator's type.
    pub(crate) kind: String,
    pub(crate) tensor: String,
    pub(crate) status: Status,
    pub(crate) sqnr_db: Option<Real>,
    /// The SQNR of the reference once it is quantized with the tensor's own encoding.
    pub(crate) floor_db: Option<Real>,
    pub(crate) cosine: Option<Real>,
    pub(crate) max_abs: Option<Real>,
    /// The fraction of the reference that lies outside the encoding's range.
    pub(crate) clipped: Option<Real>,
    pub(crate) cycles: Option<Real>,
    /// The fraction of its graph's cost.
    pub(crate) share: Option<Real>,
    pub(crate) fused_into: String,
    pub(crate) encoding: String,
    pub(crate) source: String,
    /// An index into [`Page::graphs`], and the operator there.
    pub(crate) op: Option<Place>,
    pub(crate) histograms: Option<Histograms>,
}

/// Counts in equal bins from `low` to `high`.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Histograms {
    pub(crate) low: f64,
    pub(crate) high: f64,
    pub(crate) reference: Vec<u64>,
    pub(crate) device: Vec<u64>,
    /// The lowest and highest value of the encoding.
    pub(crate) representable: Option<(f64, f64)>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Latency {
    pub(crate) graph: String,
    /// The time of each run, in order.
    pub(crate) micros: Vec<f64>,
    /// How many of the first runs are left out of the figures.
    pub(crate) warmup: usize,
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

    fn picture(&self) -> Picture {
        let mut marks = Marks::default();
        for row in &self.rows {
            let Some(place) = row.op else { continue };
            let (sqnr_db, share) = (row.sqnr_db.map(|db| db.0), row.share.map(|share| share.0));
            let mark = marks.entry(place).or_default();
            // An operator with several outputs has a row for each, and only one cost.
            *mark = Mark { share: mark.share.or(share), ..mark.and(Mark { status: row.status, sqnr_db, share }) };
        }
        Picture::new(self.graphs, &marks, View::Folded)
    }
}
