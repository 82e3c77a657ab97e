//! Reads each `[[draws.NAME]]`, and hands its draws to the passes that name it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::de::{DeArray, DeValue};

use super::document::Document;
use super::find;
use super::table::Table;
use super::values::{At, OneOrMore};
use crate::emitter::Diagnostic;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SharedDrawKeys {
    /// The `[[draws.NAME]]` lists to draw, before the pass's own draws.
    draws: Option<At<OneOrMore<String>>>,
}

pub(super) struct SharedDraws<'t>(BTreeMap<String, DeArray<'t>>);

impl<'t> SharedDraws<'t> {
    pub fn take(document: &Document, root: &mut Table<'t>) -> Result<Self, Diagnostic> {
        let mut lists = BTreeMap::new();
        for (_, name, raw) in root.named("draws")? {
            let span = document.span(raw.span());
            match raw.into_inner() {
                DeValue::Array(draws) if !draws.is_empty() => lists.insert(name, draws),
                _ => return Err(span.error("this is a list of draws").help(format!("write `[[draws.{name}]]`"))),
            };
        }
        Ok(Self(lists))
    }

    pub fn add_to(&self, document: &Document, pass: &mut Table<'t>) -> Result<(), Diagnostic> {
        let SharedDrawKeys { draws: Some(names) } = pass.take()? else { return Ok(()) };
        let span = document.span(names.range());
        for (at, name) in names.as_slice().iter().enumerate().rev() {
            if names.as_slice()[..at].contains(name) {
                return Err(span.error(format!("`{name}` is named twice")));
            }
            pass.prepend("draw", find(&self.0, &span, name, "list of draws")?.iter().cloned());
        }
        Ok(())
    }
}
