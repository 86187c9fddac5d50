//! Puts the page together. Users' text reaches it in two ways only: escaped, or as JSON that the
//! script shows through `textContent`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};

use super::{Colouring, Page};
use crate::model::graph::Graph;
use crate::report::markup::escaped;

const BODY: &str = include_str!("body.html");
const STYLE: &str = include_str!("page.css");
/// One script: a later file uses what the earlier ones define.
const SCRIPT: [&str; 5] = [
    include_str!("common.js"),
    include_str!("charts.js"),
    include_str!("table.js"),
    include_str!("graph.js"),
    include_str!("main.js"),
];

pub(crate) fn write(page: &Page<'_>, out: &mut dyn Write) -> io::Result<()> {
    let header = header(page);
    let graph = graph(page)?;
    let data = data(page)?;
    // Made from everything that users' files put on the page, so none of it can hold the nonce.
    let mut hasher = DefaultHasher::new();
    (&header, &graph, &data).hash(&mut hasher);
    let nonce = format!("{:016x}", hasher.finish());
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · qnnscope</title>
<style nonce="{nonce}">
{STYLE}</style>
{header}
{body}<script type="application/json" id="data">{data}</script>
<script nonce="{nonce}">
"use strict";
{script}</script>
</html>
"#,
        title = escaped(&page.title),
        body = BODY.replacen("<!-- graph -->", &graph, 1),
        script = SCRIPT.join("\n"),
    )
}

fn header(page: &Page<'_>) -> String {
    let verdict = &page.verdict;
    let tone = match (verdict.culprit, page.colouring()) {
        (Some(_), _) => "bad",
        (None, Colouring::Accuracy) => "good",
        (None, _) => "plain",
    };
    let mut paragraphs = paragraph("evidence", &verdict.evidence) + &paragraph("advice", &verdict.advice);
    for fault in &verdict.further {
        paragraphs += &paragraph("further", fault);
    }
    for caveat in &page.caveats {
        paragraphs += &paragraph("caveat", caveat);
    }
    format!(
        "<header class=\"{tone}\">\n<p class=\"title\"><b>qnnscope</b> {}</p>\n<h1>{}</h1>\n{paragraphs}</header>",
        escaped(&page.title),
        escaped(&verdict.headline),
    )
}

fn paragraph(class: &str, text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    format!("<p class=\"{class}\">{}</p>\n", escaped(text))
}

fn graph(page: &Page<'_>) -> io::Result<String> {
    let picture = page.picture();
    if let Some(obstacle) = picture.obstacle() {
        return Ok(format!("<p>No graph is drawn: {}.</p>", escaped(&obstacle)));
    }
    let mut svg = Vec::new();
    if !picture.is_empty() {
        picture.write_svg(page.colouring(), &mut svg)?;
    }
    String::from_utf8(svg).map_err(io::Error::other)
}

fn data(page: &Page<'_>) -> io::Result<String> {
    #[derive(serde::Serialize)]
    struct Data<'a> {
        rows: &'a [super::Row],
        graphs: Vec<String>,
        culprit: Option<usize>,
        latencies: &'a [super::Latency],
        legends: [Vec<(String, &'static str)>; 3],
    }
    let legends = [Colouring::Plain, Colouring::Accuracy, Colouring::Cost].map(Colouring::legend);
    let data = Data {
        rows: &page.rows,
        graphs: page.graphs.iter().map(Graph::label).collect(),
        culprit: page.verdict.culprit,
        latencies: &page.latencies,
        legends,
    };
    // Without a `<`, nothing in it can close the element or open a comment.
    Ok(serde_json::to_string(&data)?.replace('<', r"\u003c"))
}
