//! The HTML report: one page that opens from disk, with its styles, scripts and data inside it.
//!
//! Users' text reaches the page only as JSON, and the scripts add it only as text nodes.

mod cases;
mod kinds;
mod pictures;
mod pixels;
mod sources;
mod tables;

use serde::Serialize;

use crate::emitter::Diagnostic;
use crate::files;
use crate::runner::{RunResult, Standing};

/// The report in an output folder.
pub(super) const PAGE_FILE: &str = "index.html";

/// What stands in the report's place from the start of a run until its end.
pub(super) const UNFINISHED_PAGE: &str = include_str!("assets/unfinished.html");

/// Entries whose sections the page parses at once, when one of them is first shown.
const CHUNK: usize = 100;

const TEMPLATE: &str = include_str!("assets/page.html");
const STYLE: &str = concat!(include_str!("assets/report.css"), include_str!("assets/sources.css"));
/// One module, in the order of their dependence.
const SCRIPT: &str = concat!(
    include_str!("assets/dom.js"),
    include_str!("assets/unpack.js"),
    include_str!("assets/raster.js"),
    include_str!("assets/pane.js"),
    include_str!("assets/readout.js"),
    include_str!("assets/viewer.js"),
    include_str!("assets/toolbar.js"),
    include_str!("assets/sections.js"),
    include_str!("assets/details.js"),
    include_str!("assets/list.js"),
    include_str!("assets/sources.js"),
    include_str!("assets/main.js"),
);

/// What a report shows.
struct Page {
    /// What was done, such as `audit`.
    title: String,
    devices: Vec<String>,
    seconds: f64,
    /// In any order of standing; the page puts failures first.
    entries: Vec<Entry>,
    sources: Option<sources::Sources>,
}

/// One line of the list, and what selecting it shows.
struct Entry {
    name: String,
    standing: Standing,
    /// Its status in one word.
    label: String,
    /// One line on why it did not simply pass, or on what was checked.
    reason: String,
    kinds: Vec<kinds::Kind>,
    sections: Vec<Section>,
}

/// One block of an entry's details.
#[derive(Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
enum Section {
    Note {
        text: String,
    },
    Diagnostics {
        title: String,
        items: Vec<Diagnostic>,
    },
    /// Leading spaces in the first cell indent it, and a leading ✓, ✕ or ○ colours any other.
    Table {
        title: String,
        head: Vec<&'static str>,
        rows: Vec<Vec<String>>,
    },
    /// Terms of the tables above it, each with its meaning.
    Legend {
        terms: Vec<[&'static str; 2]>,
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
    Pictures(Box<pictures::Pictures>),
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

/// Writes the page in the output folder of a run.
pub(super) fn write(run: &RunResult) -> Result<(), Diagnostic> {
    let path = run.out.join(PAGE_FILE);
    let text = render(&cases::page_of(run)?).map_err(|error| Diagnostic::in_file(&path, error.to_string()))?;
    files::write(&path, text.as_bytes())
}

fn render(Page { title, devices, seconds, entries, sources }: &Page) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Index<'a> {
        title: &'a str,
        version: &'a str,
        devices: &'a [String],
        seconds: f64,
        chunk: usize,
        entries: Vec<(&'a str, &'a str, &'a str, &'a str, &'a [kinds::Kind])>,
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
            .map(|entry| (&*entry.name, rank(entry.standing).1, &*entry.label, &*entry.reason, &*entry.kinds))
            .collect(),
    };
    let mut data = data_block("index", &index)?;
    for (number, chunk) in entries.chunks(CHUNK).enumerate() {
        if chunk.iter().any(|entry| !entry.sections.is_empty()) {
            let sections: Vec<_> = chunk.iter().map(|entry| &entry.sections).collect();
            data += &data_block(&format!("sections-{number}"), &sections)?;
        }
    }
    if let Some(sources) = sources {
        data += &data_block("sources", sources)?;
    }
    // The data goes in last, so that nothing in it is taken for a placeholder.
    Ok(TEMPLATE.replacen("/*STYLE*/", STYLE, 1).replacen("/*SCRIPT*/", SCRIPT, 1).replacen("<!--DATA-->", &data, 1))
}

/// With no `<` in it, no text can end the block or open a comment.
fn data_block(id: &str, value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?.replace('<', "\\u003c");
    Ok(format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n"))
}
