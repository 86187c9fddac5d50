//! The picture as data. The page draws only the cards that are in view, so it can hold far more than an SVG.

use serde::{Serialize, Serializer};

use super::card::Card;
use super::geometry::{self, BAND_PADDING, LINE, PADDING};
use super::layout::{Layout, Rectangle, Segment};
use super::paint::{self, Shade};
use super::picture::Panel;
use super::{Picture, Spot, Status};

/// More would make the picture taller than a browser lets an element be.
const MOST_CARDS: usize = 60_000;

#[derive(Serialize)]
pub(crate) struct Scene<'a> {
    line_height: f64,
    padding: f64,
    band_padding: f64,
    panels: Vec<PlacedPanel<'a>>,
}

#[derive(Serialize)]
struct PlacedPanel<'a> {
    title: &'a str,
    width: u32,
    height: u32,
    cards: PlacedCards<'a>,
}

/// Each is made as it is written.
struct PlacedCards<'a> {
    cards: &'a [Card],
    layout: Layout,
    largest_share: f64,
}

impl Serialize for PlacedCards<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cards = self.cards.iter().zip(&self.layout.boxes).zip(&self.layout.wires);
        serializer.collect_seq(cards.map(|((card, place), wire)| placed_card(card, place, wire, self.largest_share)))
    }
}

#[derive(Serialize)]
struct PlacedCard {
    /// Left, top, width and height.
    place: [u32; 4],
    /// The left, right and bottom edges of it and its wire together.
    reach: [u32; 3],
    head: Vec<String>,
    bands: Vec<(Shade, Vec<String>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cut_lines: Vec<String>,
    wire: String,
    spots: Vec<Spot>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_fold: bool,
    status: Status,
    /// In percent of the deepest shade.
    #[serde(skip_serializing_if = "Option::is_none")]
    heat: Option<u8>,
}

impl Picture {
    /// The error says why there can be none.
    pub(crate) fn scene(&self) -> Result<Scene<'_>, String> {
        if let Some(obstacle) = self.obstacle(MOST_CARDS) {
            return Err(obstacle);
        }
        let largest_share = self.largest_share();
        let panels = self.panels.iter().map(|panel| placed_panel(panel, largest_share)).collect();
        Ok(Scene { line_height: LINE, padding: PADDING, band_padding: BAND_PADDING, panels })
    }
}

fn pixels(length: f64) -> u32 {
    length.round() as u32
}

fn placed_panel(panel: &Panel, largest_share: f64) -> PlacedPanel<'_> {
    let layout = geometry::place(panel);
    PlacedPanel {
        title: &panel.title,
        width: pixels(layout.width),
        height: pixels(layout.height),
        cards: PlacedCards { cards: &panel.cards, layout, largest_share },
    }
}

fn placed_card(card: &Card, place: &Rectangle, wire: &[Segment], largest_share: f64) -> PlacedCard {
    let Rectangle { x, y, width, height } = *place;
    let (mut left, mut right, mut bottom) = (x, x + width, y + height);
    for Segment { to, .. } in wire {
        (left, right, bottom) = (left.min(to.0), right.max(to.0), bottom.max(to.1));
    }
    let shown = |lines: &[String]| lines.iter().map(|line| geometry::shown(line)).collect();
    PlacedCard {
        place: [x, y, width, height].map(pixels),
        reach: [left, right, bottom].map(pixels),
        head: shown(&card.head),
        bands: card.bands.iter().map(|band| (band.shade, shown(&band.lines))).collect(),
        cut_lines: geometry::cut_lines(card).cloned().collect(),
        wire: geometry::wire_path(wire),
        spots: card.spots.clone(),
        is_fold: card.is_fold,
        status: card.mark.status,
        heat: card.mark.share.map(|share| (100.0 * paint::depth(share, largest_share)).round() as u8),
    }
}
