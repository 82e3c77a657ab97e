//! The HTML report: one page that opens from disk, with its styles, scripts and data inside it.
//!
//! Users' text reaches the page only as JSON, and the scripts add it only as text nodes.

mod cases;
mod pixels;
mod tables;

use std::path::Path;

use serde::Serialize;

pub(crate) use cases::page_of;
pub(crate) use tables::program_sections;

use crate::emitter::Diagnostic;
use crate::files;
use crate::runner::Standing;

/// The report in an output folder.
pub(crate) const PAGE_FILE: &str = "index.html";

/// Entries whose sections the page parses at once, when one of them is first shown.
const CHUNK: usize = 100;

const TEMPLATE: &str = include_str!("assets/page.html");
const STYLE: &str = include_str!("assets/report.css");
/// One module, in the order of their dependence.
const SCRIPT: &str = concat!(
    include_str!("assets/dom.js"),
    include_str!("assets/pixels.js"),
    include_str!("assets/pane.js"),
    include_str!("assets/viewer.js"),
    include_str!("assets/sections.js"),
    include_str!("assets/list.js"),
    include_str!("assets/main.js"),
);

/// What a report shows.
pub(crate) struct Page {
    /// What was done, such as `run` or `audit`.
    pub title: String,
    pub devices: Vec<String>,
    pub seconds: f64,
    /// In any order of standing; the page puts failures first.
    pub entries: Vec<Entry>,
}

/// One line of the list, and what selecting it shows.
pub(crate) struct Entry {
    pub name: String,
    pub standing: Standing,
    /// Its status in one word.
    pub label: String,
    /// One line on why it did not simply pass, or on what was checked.
    pub reason: String,
    pub sections: Vec<Section>,
}

/// One block of an entry's details.
#[derive(Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub(crate) enum Section {
    Note {
        text: String,
    },
    Diagnostics {
        title: String,
        items: Vec<Diagnostic>,
    },
    /// Leading spaces in a cell indent it.
    Table {
        title: String,
        head: Vec<&'static str>,
        rows: Vec<Vec<String>>,
    },
    Code {
        title: String,
        text: String,
        is_glsl: bool,
    },
    /// A command line to copy.
    Command {
        title: String,
        text: String,
    },
    Group {
        title: String,
        open: bool,
        sections: Vec<Section>,
    },
    Pictures(Box<cases::Pictures>),
}

/// A standing's place in the list, and its name in the page's scripts and styles.
fn rank(standing: Standing) -> (u8, &'static str) {
    match standing {
        Standing::Failed => (0, "failed"),
        Standing::NotRun => (1, "missing"),
        Standing::FailedAsExpected => (2, "expected"),
        Standing::Skipped => (3, "skipped"),
        Standing::Passed => (4, "passed"),
    }
}

/// Writes `out/index.html`.
pub(crate) fn write_page(out: &Path, page: &Page) -> Result<(), Diagnostic> {
    let path = out.join(PAGE_FILE);
    let text = render(page).map_err(|error| Diagnostic::in_file(&path, error.to_string()))?;
    files::write(&path, text.as_bytes())
}

fn render(Page { title, devices, seconds, entries }: &Page) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Index<'a> {
        title: &'a str,
        version: &'a str,
        devices: &'a [String],
        seconds: f64,
        chunk: usize,
        entries: Vec<[&'a str; 4]>,
    }
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|entry| rank(entry.standing).0);
    let index = Index {
        title,
        version: env!("CARGO_PKG_VERSION"),
        devices,
        seconds: *seconds,
        chunk: CHUNK,
        entries: entries
            .iter()
            .map(|entry| [&entry.name, rank(entry.standing).1, &entry.label, &entry.reason])
            .collect(),
    };
    let mut data = data_block("index", &index)?;
    for (number, chunk) in entries.chunks(CHUNK).enumerate() {
        if chunk.iter().any(|entry| !entry.sections.is_empty()) {
            let sections: Vec<_> = chunk.iter().map(|entry| &entry.sections).collect();
            data += &data_block(&format!("sections-{number}"), &sections)?;
        }
    }
    // The data goes in last, so that nothing in it is taken for a placeholder.
    Ok(TEMPLATE.replacen("/*STYLE*/", STYLE, 1).replacen("/*SCRIPT*/", SCRIPT, 1).replacen("<!--DATA-->", &data, 1))
}

/// With no `<` in it, no text can end the block or open a comment.
fn data_block(id: &str, value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?.replace('<', "\\u003c");
    Ok(format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n"))
}
