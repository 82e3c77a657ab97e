//! What shaderproof notes in the files that it writes: PNG text chunks, or OpenEXR attributes.

use std::fmt;

use crate::texel::{Format, Named};

pub(crate) const FORMAT_KEY: &str = "shaderproof-format";
const ORIGIN_KEY: &str = "shaderproof-device";

/// The device and driver that drew a picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin(String);

impl Origin {
    /// Far more than any device's name takes.
    const MAX_CHARACTERS: usize = 400;

    pub fn new(device: &str, driver: &str) -> Self {
        Self::from_text(&format!("{device}, {driver}"))
    }

    /// Printable ASCII is what both kinds of file can hold, and any message can quote.
    fn from_text(text: &str) -> Self {
        let printable = text.chars().map(|c| if matches!(c, ' '..='~') { c } else { '?' });
        Self(printable.take(Self::MAX_CHARACTERS).collect())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Other programs write none, and optimisers strip them.
#[derive(Clone, Default)]
pub(super) struct Tags {
    pub format: Option<Format>,
    pub origin: Option<Origin>,
}

impl Tags {
    /// `find` gives the text that a file holds under a key.
    pub fn read(find: impl Fn(&str) -> Option<String>) -> Self {
        Self {
            format: find(FORMAT_KEY).and_then(|name| Format::from_name(&name)),
            origin: find(ORIGIN_KEY).map(|text| Origin::from_text(&text)),
        }
    }

    /// Each key, with its text.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, String)> {
        let format = self.format.map(|format| (FORMAT_KEY, format.to_string()));
        let origin = self.origin.as_ref().map(|origin| (ORIGIN_KEY, origin.to_string()));
        format.into_iter().chain(origin)
    }
}
