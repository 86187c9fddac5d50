use std::io::{self, Write};

use super::json::{self, JsonWriter};
use super::plot::Plot;
use super::{Cell, Format, Judgement, Table, Tone, Topic};

pub(super) type Writer<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// What a command has to say: the answer first and the next step last.
pub struct Report<'a> {
    pub(super) blocks: Vec<Block<'a>>,
    pub(super) judgement: Option<&'a Judgement>,
    pub(super) topic: Option<&'a Topic>,
    /// Whether a block lists the files that were read, so that no form need add them.
    pub(super) names_its_files: bool,
    pub(super) json: JsonWriter<'a>,
    /// The forms that are not made from the blocks: pictures, pages and traces.
    writers: Vec<(Format, Writer<'a>)>,
}

pub(super) enum Block<'a> {
    Text(Tone, String),
    Table(Table<'a>),
    /// Only a page shows it.
    Plot(Plot),
}

impl<'a> Report<'a> {
    /// `json` must serialize as an object; `"schema"` is added to it.
    pub fn new(json: impl serde::Serialize + 'a) -> Self {
        Self {
            blocks: Vec::new(),
            judgement: None,
            topic: None,
            names_its_files: false,
            json: json::writer(json),
            writers: Vec::new(),
        }
    }

    /// Puts its words and its gaps before all else.
    pub(super) fn lead_with(&mut self, judgement: &'a Judgement) {
        let rest = std::mem::take(&mut self.blocks);
        let statement = judgement.statement();
        self.say(Tone::Headline, &statement.headline);
        for detail in &statement.details {
            self.say(Tone::Detail, detail);
        }
        for gap in judgement.gap_sentences() {
            self.say(Tone::Warning, gap);
        }
        self.blocks.extend(rest);
        self.judgement = Some(judgement);
    }

    pub fn say(&mut self, tone: Tone, sentence: impl Into<String>) {
        self.blocks.push(Block::Text(tone, sentence.into()));
    }

    /// The sentences that `write` adds to a report, for a form that lays them out itself.
    pub fn sentences_of(write: impl FnOnce(&mut Self)) -> Vec<String> {
        let mut report = Self::new(());
        write(&mut report);
        let mut sentences = Vec::new();
        for block in report.blocks {
            if let Block::Text(_, text) = block {
                sentences.push(text);
            }
        }
        sentences
    }

    pub fn table(&mut self, table: Table<'a>) {
        self.blocks.push(Block::Table(table));
    }

    pub(super) fn plot(&mut self, plot: Plot) {
        self.blocks.push(Block::Plot(plot));
    }

    /// Lets `-o` ask for one more format. `write` runs only if it does.
    pub fn offer(&mut self, format: Format, write: impl Fn(&mut dyn Write) -> io::Result<()> + 'a) {
        self.writers.push((format, Box::new(write)));
    }

    pub(super) fn offered(&self, format: Format) -> Option<&Writer<'a>> {
        let (_, writer) = self.writers.iter().find(|(offered, _)| *offered == format)?;
        Some(writer)
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &Table<'a>> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Table(table) => Some(table),
            Block::Text(..) | Block::Plot(_) => None,
        })
    }

    /// The rows of `like`, and of every table with its name and columns.
    pub(super) fn rows_like<'s>(&'s self, like: &'s Table<'a>) -> impl Iterator<Item = Vec<Cell>> {
        self.tables().filter(|table| table.is_like(like)).flat_map(Table::rows)
    }
}
