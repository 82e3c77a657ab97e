//! Writes the reflection's JSON form.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Slots, Target};
use crate::Reflection;

impl Reflection {
    /// Its JSON form, indented and with a final line break. Under `targets` it also has the
    /// [`Slots`] of each target that can express the program.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Published<'a> {
            #[serde(flatten)]
            reflection: &'a Reflection,
            targets: BTreeMap<Target, Slots>,
        }
        let targets =
            Target::ALL.into_iter().filter_map(|target| Some((target, Slots::new(self, target).ok()?))).collect();
        serde_json::to_string_pretty(&Published { reflection: self, targets })
            .expect("a reflection has only string keys")
            + "\n"
    }
}
