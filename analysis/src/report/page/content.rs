//! What the page of a run shows.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::graph::Graph;
use crate::report::draw::{Colouring, Marks, Picture, Spot, Status, View};
use crate::report::on_demand::OnDemand;
use crate::report::{Judgement, Real, Report};

/// Any part but the judgement may be empty, and is then left out.
pub(crate) struct Page<'a> {
    pub title: String,
    /// The headline, the colour and the word for the outcome come from this alone.
    pub judgement: &'a Judgement,
    /// Why the check failed, if one was asked for and did.
    pub failed_check: Option<String>,
    /// Such as that the cycles are the emulator's.
    pub caveats: Vec<String>,
    /// In the order of the graphs.
    pub rows: OnDemand<'a, Row<'a>>,
    /// What the rows show in the graphs.
    pub marks: Marks,
    pub colouring: Colouring,
    /// The index of the row that the page opens on.
    pub culprit: Option<usize>,
    /// Which figure the rows' costs are, with the unit if they share one.
    pub cost_title: String,
    /// Those that should have been compared come first.
    pub not_compared: Vec<NotCompared>,
    pub graphs: &'a [Graph],
    /// The sentences, tables and plots that follow the layers.
    pub rest: Report<'a>,
}

#[derive(Debug)]
pub(crate) struct NotCompared {
    pub tensor: String,
    pub side: &'static str,
    pub why: String,
}

/// An operator, a tensor, or an operator with the tensor that it writes.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Row<'a> {
    pub operator: &'a str,
    /// The operator's type.
    pub kind: &'a str,
    pub tensor: &'a str,
    pub status: Status,
    /// Whether it breaks a limit of the user's, which makes its status bad.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_past_a_limit: bool,
    /// What the figures leave out, such as `3 NaNs from the device`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub not_finite: String,
    /// Where such values are its fault, this stands for its SQNR: the finite ones may well be exact.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub spoiled_by: String,
    pub sqnr_db: Option<Real>,
    /// The SQNR of the reference once it is quantized with the tensor's own encoding.
    pub floor_db: Option<Real>,
    pub cosine: Option<Real>,
    pub max_abs: Option<Real>,
    /// The device's root mean square over the reference's.
    pub size_ratio: Option<Real>,
    /// The fraction of the reference that lies outside the encoding's range.
    pub clipped: Option<Real>,
    /// The mean over the runs.
    pub cost: Option<Real>,
    /// Empty where [`Page::cost_title`] has it.
    pub unit: &'static str,
    /// The fraction of its graph's cost.
    pub share: Option<Real>,
    /// The fraction of its graph's critical path.
    pub path_share: Option<Real>,
    pub fused_into: &'a str,
    pub encoding: String,
    pub source: String,
    /// Among [`Page::graphs`].
    pub graph: Option<usize>,
    pub spot: Option<Spot>,
    pub histograms: Option<Histograms<'a>>,
}

/// Counts in equal bins from `low` to `high`. The end bins also hold all that lies beyond them.
#[derive(Debug, Serialize)]
pub(crate) struct Histograms<'a> {
    pub low: f32,
    pub high: f32,
    /// Such as `,,3,1,`, with nothing for 0. A browser then reads the counts of only the layer that is chosen.
    pub reference: &'a str,
    pub device: &'a str,
    /// Whether the end bins lie past the reference and the encoding, and so hold nothing but strays.
    pub has_margins: bool,
    /// The lowest and highest value of the encoding.
    pub representable: Option<(f32, f32)>,
}

impl Page<'_> {
    /// The page's graph as a file of its own.
    pub(crate) fn write_svg(&self, out: &mut dyn Write) -> io::Result<()> {
        let picture = self.picture(View::Folded).captioned(self.captions());
        if picture.is_empty() {
            return Err(io::Error::other("there is no graph to draw; give one with --graph"));
        }
        picture.write_svg(self.colouring, out)
    }

    /// A picture travels without its page, so it carries the outcome.
    fn captions(&self) -> Vec<String> {
        let judgement = self.judgement;
        let mut captions = vec![format!("{}: {}", judgement.outcome().label(), judgement.statement().headline)];
        captions.extend(self.failed_check.clone());
        captions.extend(judgement.gap_sentences());
        captions.extend_from_slice(&self.caveats);
        captions.extend(judgement.read_sentence());
        captions
    }

    pub(super) fn picture(&self, view: View) -> Picture {
        Picture::new(self.graphs, &self.marks, view)
    }
}
