//! Any report as a page: its sentences, tables and plots, and its picture if it has one.

use std::io::{self, Write};
use std::path::PathBuf;

use super::frame::{Frame, paragraph};
use super::sections;
use crate::report::blocks::Block;
use crate::report::judgement::read_sentence;
use crate::report::markup::html_text;
use crate::report::{Format, Judgement, Report};
use crate::text::listed;

const FILES_IN_A_TITLE: usize = 2;

pub(in crate::report) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut lead = Vec::new();
    for block in &report.blocks {
        let Block::Text(tone, text) = block else { break };
        lead.push((*tone, text.as_str()));
    }
    let headline = lead.first().map_or("", |(_, text)| text);
    let files = files(report);

    let mut header = format!("<h1>{}</h1>\n", html_text(headline));
    header.extend(lead.iter().skip(1).map(|(tone, text)| paragraph(sections::class_of(*tone), text)));
    header += &paragraph("read", &read_sentence(files).unwrap_or_default());
    let mut markup = Vec::new();
    sections::write(&report.blocks[lead.len()..], &mut markup)?;
    if let Some(draw) = report.offered(Format::Svg) {
        write!(markup, "<section><div class=\"scroller drawing\">")?;
        draw(&mut markup)?;
        writeln!(markup, "</div></section>")?;
    }
    let title = title(report, files).unwrap_or_else(|| headline.to_owned());
    let outcome = report.judgement.map(Judgement::outcome);
    Frame { title: &title, outcome, header, body: &|out| out.write_all(&markup), style: &[], script: &[] }.write(out)
}

fn files<'a>(report: &Report<'a>) -> &'a [PathBuf] {
    let judged = report.judgement.map(Judgement::read).filter(|read| !read.is_empty());
    judged.or(report.topic.map(|topic| &topic.files[..])).unwrap_or_default()
}

fn title(report: &Report<'_>, files: &[PathBuf]) -> Option<String> {
    if let Some(topic) = report.topic {
        return Some(topic.title.clone());
    }
    (!files.is_empty()).then(|| listed(files.iter().map(|path| path.display()), FILES_IN_A_TITLE))
}
