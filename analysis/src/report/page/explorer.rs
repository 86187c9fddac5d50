//! The page of a run: its outcome, and the chart, table and graph to explore its layers with.

use std::io::{self, Write};

use serde::Serialize;

use super::content::{NotCompared, Page, Row};
use super::frame::{Frame, paragraph, write_json_element};
use super::sections;
use crate::model::graph::Graph;
use crate::report::draw::{Picture, Scene, View};
use crate::report::markup::html_text;
use crate::report::on_demand::OnDemand;
use crate::text::counted;

const BODY: &str = include_str!("explorer.html");
const STYLE: [&str; 2] = [include_str!("style/explorer.css"), include_str!("style/graph.css")];
const SCRIPT: [&str; 9] = [
    include_str!("script/layers.js"),
    include_str!("script/overview.js"),
    include_str!("script/histogram.js"),
    include_str!("script/panel.js"),
    include_str!("script/table.js"),
    include_str!("script/scene.js"),
    include_str!("script/graph.js"),
    include_str!("script/address.js"),
    include_str!("script/main.js"),
];

#[derive(Serialize)]
struct Data<'a, 'run> {
    rows: &'a OnDemand<'run, Row<'run>>,
    graphs: Vec<String>,
    culprit: Option<usize>,
    cost_title: &'a str,
}

/// A graph with repeated blocks comes in both forms. `obstacle` says why the whole one is missing.
#[derive(Default, Serialize)]
struct Scenes<'a> {
    whole: Option<Scene<'a>>,
    folded: Option<Scene<'a>>,
    obstacle: Option<String>,
}

pub(in crate::report) fn write(page: &Page<'_>, out: &mut dyn Write) -> io::Result<()> {
    let graphs = page.graphs.iter().map(Graph::label).collect();
    let data = Data { rows: &page.rows, graphs, culprit: page.culprit, cost_title: &page.cost_title };
    let mut markup = Vec::from(BODY);
    sections::write(&page.rest.blocks, &mut markup)?;
    let folded = page.picture(View::Folded);
    let whole = (folded.folded_ops() > 0).then(|| page.picture(View::Whole));
    let scenes = match &whole {
        Some(whole) => Scenes::new(whole, Some(&folded)),
        None if folded.is_empty() => Scenes::default(),
        None => Scenes::new(&folded, None),
    };
    // The data are most of the page, so they are never held as text.
    let body = |out: &mut dyn Write| {
        out.write_all(&markup)?;
        write_json_element("id=\"scenes\"", &scenes, out)?;
        write_json_element("id=\"data\"", &data, out)
    };
    let outcome = Some(page.judgement.outcome());
    Frame { title: &page.title, outcome, header: header(page), body: &body, style: &STYLE, script: &SCRIPT }.write(out)
}

fn header(page: &Page<'_>) -> String {
    let judgement = page.judgement;
    let statement = judgement.statement();
    let mut header = format!("<h1>{}</h1>\n", html_text(&statement.headline));
    for detail in &statement.details {
        header += &paragraph("detail", detail);
    }
    if let Some(failure) = &page.failed_check {
        header += &paragraph("failed", failure);
    }
    for gap in judgement.gap_sentences() {
        header += &paragraph("gap", &gap);
    }
    header += &not_compared(page);
    for caveat in &page.caveats {
        header += &paragraph("caveat", caveat);
    }
    header + &paragraph("read", &judgement.read_sentence().unwrap_or_default())
}

/// The list is open where the evidence has gaps. A healthy run also has some, which the converter folded away.
fn not_compared(page: &Page<'_>) -> String {
    if page.not_compared.is_empty() {
        return String::new();
    }
    let mut items = String::new();
    for NotCompared { tensor, side, why } in &page.not_compared {
        items += &format!("<li><b>{}</b> ({side}): {}</li>\n", html_text(tensor), html_text(why));
    }
    let open = if page.judgement.gaps().is_empty() { "" } else { " open" };
    let count = counted(page.not_compared.len(), "tensor");
    format!(
        "<details id=\"not-compared\"{open}><summary>{count} not compared</summary>\n<ul>\n{items}</ul></details>\n"
    )
}

impl<'a> Scenes<'a> {
    fn new(whole: &'a Picture, folded: Option<&'a Picture>) -> Self {
        let folded = folded.and_then(|folded| folded.scene().ok());
        match whole.scene() {
            Ok(whole) => Self { whole: Some(whole), folded, obstacle: None },
            Err(obstacle) => Self { whole: None, folded, obstacle: Some(obstacle) },
        }
    }
}
