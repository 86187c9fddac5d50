//! What every page has: its policy, its style and script, and the header with the outcome.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};

use crate::report::Outcome;
use crate::report::markup::{bare_text, html_text};
use crate::text::shortened;

/// The program knows its own page by the end of the title, and looks for that in the first 4 KiB.
const LONGEST_TITLE: usize = 160;

const STYLE: [&str; 3] =
    [include_str!("style/frame.css"), include_str!("style/tables.css"), include_str!("style/charts.css")];
/// One script: a later file uses what the earlier ones define.
const SCRIPT: [&str; 7] = [
    include_str!("script/elements.js"),
    include_str!("script/figures.js"),
    include_str!("script/axes.js"),
    include_str!("script/plots.js"),
    include_str!("script/search.js"),
    include_str!("script/pager.js"),
    include_str!("script/sections.js"),
];

pub(super) struct Frame<'a> {
    pub(super) title: &'a str,
    pub(super) outcome: Option<Outcome>,
    /// Markup, from the headline on.
    pub(super) header: String,
    /// Writes markup. It runs twice, as the nonce comes before the body and is made from it.
    pub(super) body: &'a dyn Fn(&mut dyn Write) -> io::Result<()>,
    /// These follow those that every page has.
    pub(super) style: &'a [&'a str],
    pub(super) script: &'a [&'a str],
}

impl Frame<'_> {
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let header = &self.header;
        let nonce = self.nonce()?;
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{tab} · qnnscope</title>
<style nonce="{nonce}">
{style}</style>
<header class="{outcome}">
<p class="title"><span class="brand">qnnscope</span> {title}</p>
{badge}{header}</header>
"#,
            tab = bare_text(&shortened(self.title.to_owned(), LONGEST_TITLE)),
            style = [&STYLE[..], self.style].concat().join("\n"),
            outcome = self.outcome.map_or("described", Outcome::name),
            title = html_text(self.title),
            badge = self.outcome.map(|outcome| paragraph("outcome", outcome.label())).unwrap_or_default(),
        )?;
        (self.body)(out)?;
        let script = [&SCRIPT[..], self.script].concat().join("\n");
        writeln!(out, "<script nonce=\"{nonce}\">\n\"use strict\";\n{script}</script>\n</html>")
    }

    /// Made from everything that users' files put on the page, so none of it can hold the nonce.
    fn nonce(&self) -> io::Result<String> {
        let mut digest = Digest(DefaultHasher::new());
        (self.title, &self.header).hash(&mut digest.0);
        (self.body)(&mut digest)?;
        // Ends the body as a hashed text is ended.
        "".hash(&mut digest.0);
        Ok(format!("{:016x}", digest.0.finish()))
    }
}

/// Hashes what is written to it.
struct Digest(DefaultHasher);

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Nothing for an empty text.
pub(super) fn paragraph(class: &str, text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    format!("<p class=\"{class}\">{}</p>\n", html_text(text))
}

/// Data for the script. `attribute` is what it is found by.
pub(super) fn write_json_element(attribute: &str, data: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "<script type=\"application/json\" {attribute}>")?;
    let mut json = io::BufWriter::new(WithoutTags(&mut *out));
    serde_json::to_writer(&mut json, data)?;
    json.into_inner()?;
    writeln!(out, "</script>")
}

/// Passes JSON on without a `<`, so that nothing in it can close its element or open a comment.
struct WithoutTags<'a>(&'a mut dyn Write);

impl Write for WithoutTags<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let mut start = 0;
        for bracket in memchr::memchr_iter(b'<', json) {
            self.0.write_all(&json[start..bracket])?;
            self.0.write_all(br"\u003c")?;
            start = bracket + 1;
        }
        self.0.write_all(&json[start..])?;
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
