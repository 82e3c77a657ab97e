//! What shaderproof notes in the files that it writes: PNG text chunks, or OpenEXR attributes.

use std::fmt;

use crate::texel::{Format, Named};

pub(crate) const FORMAT_KEY: &str = "shaderproof-format";
const ORIGIN_KEY: &str = "shaderproof-device";
const OWNER_KEY: &str = "shaderproof-owner";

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

/// Where a picture comes from.
#[derive(Clone, Default)]
pub(crate) struct Provenance {
    pub origin: Option<Origin>,
    /// Whether a Rust test drew it, so that no scene file stands behind it.
    pub is_of_test: bool,
}

impl From<Origin> for Provenance {
    fn from(origin: Origin) -> Self {
        Self { origin: Some(origin), is_of_test: false }
    }
}

/// Other programs write none, and optimisers strip them.
#[derive(Clone, Default)]
pub(super) struct Tags {
    pub format: Option<Format>,
    pub provenance: Provenance,
}

impl Tags {
    /// `find` gives the text that a file holds under a key.
    pub fn read(find: impl Fn(&str) -> Option<String>) -> Self {
        Self {
            format: find(FORMAT_KEY).and_then(|name| Format::from_name(&name)),
            provenance: Provenance {
                origin: find(ORIGIN_KEY).map(|text| Origin::from_text(&text)),
                is_of_test: find(OWNER_KEY).is_some(),
            },
        }
    }

    /// Each key, with its text.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, String)> {
        let format = self.format.map(|format| (FORMAT_KEY, format.to_string()));
        let origin = self.provenance.origin.as_ref().map(|origin| (ORIGIN_KEY, origin.to_string()));
        let owner = self.provenance.is_of_test.then(|| (OWNER_KEY, "a test".to_owned()));
        format.into_iter().chain(origin).chain(owner)
    }
}
