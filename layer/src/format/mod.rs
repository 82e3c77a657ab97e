//! The format of a capture: a folder with `capture.json`, which is a [`Description`], and its [`Blob`]s.
//!
//! It is one frame with all state made explicit: each draw says all that it uses, and nothing refers to a handle,
//! a memory type or an address. Fields that Vulkan also has keep their meaning, and are not described again.

#![allow(missing_docs)]

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// Structs whose fields after `;` are left out of the file while they have their default value.
macro_rules! records {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$doc:meta])* pub $field:ident: $ty:ty,)*
        ;
        $($(#[$optional_doc:meta])* pub $optional:ident: $optional_ty:ty,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* pub $field: $ty,)*
            $($(#[$optional_doc])*
            #[serde(default, skip_serializing_if = "crate::format::is_default")]
            pub $optional: $optional_ty,)*
        }
    )*};
}

mod access;
mod blob;
mod code;
mod named;
mod pipeline;
mod resource;
mod step;
mod texels;

pub use access::{Access, List, Subresource, Subresources};
pub use blob::Blob;
pub use code::module_words;
pub use named::Vk;
pub use pipeline::*;
pub use resource::*;
pub use step::*;
pub use texels::{Block, aspects, is_integer};

/// The version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;
/// The name of the description in a capture's folder.
pub const DESCRIPTION_FILE: &str = "capture.json";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One frame. Its parts refer to each other by their place in these lists, from 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    /// The format's version.
    pub shaderproof_capture: u32,
    /// Which of the program's frames it is, from 1.
    pub frame: u32,
    /// Whether each pass's attachments have goldens too.
    pub pass_goldens: bool,
    /// The features that the program enabled which change what a shader computes.
    pub features: Vec<String>,
    pub shaders: Vec<Shader>,
    pub programs: Vec<Program>,
    pub states: Vec<State>,
    pub samplers: Vec<Sampler>,
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub steps: Vec<Step>,
}

/// Where a description's parts start in its text, in bytes.
#[derive(Debug, Default)]
pub struct Offsets {
    pub shaders: Vec<usize>,
    pub programs: Vec<usize>,
    pub buffers: Vec<usize>,
    pub images: Vec<usize>,
    pub steps: Vec<usize>,
}

/// Why a text is no description.
#[derive(Debug)]
pub enum ParseError {
    /// It has this version, which is not [`VERSION`].
    Version(u32),
    Malformed(serde_json::Error),
}

impl From<serde_json::Error> for ParseError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error)
    }
}

/// What can be read of a description of any version.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline<'a> {
    shaderproof_capture: Option<u32>,
    #[serde(borrow)]
    shaders: Vec<&'a RawValue>,
    programs: Vec<&'a RawValue>,
    buffers: Vec<&'a RawValue>,
    images: Vec<&'a RawValue>,
    steps: Vec<&'a RawValue>,
}

impl Description {
    /// Parses `text`. It does not check that the parts fit together.
    pub fn parse(text: &str) -> Result<(Self, Offsets), ParseError> {
        let outline: Outline<'_> = serde_json::from_str(text)?;
        if let Some(version) = outline.shaderproof_capture.filter(|&version| version != VERSION) {
            return Err(ParseError::Version(version));
        }
        let starts =
            |items: &[&RawValue]| items.iter().map(|item| item.get().as_ptr().addr() - text.as_ptr().addr()).collect();
        let offsets = Offsets {
            shaders: starts(&outline.shaders),
            programs: starts(&outline.programs),
            buffers: starts(&outline.buffers),
            images: starts(&outline.images),
            steps: starts(&outline.steps),
        };
        Ok((serde_json::from_str(text)?, offsets))
    }

    /// Its text, with one line for each item, so that a diff shows what changed.
    pub fn to_json(&self) -> String {
        let mut text = format!(
            "{{\n\"shaderproof_capture\": {},\n\"frame\": {},\n\"pass_goldens\": {}",
            self.shaderproof_capture, self.frame, self.pass_goldens
        );
        write_list(&mut text, "features", &self.features);
        write_list(&mut text, "shaders", &self.shaders);
        write_list(&mut text, "programs", &self.programs);
        write_list(&mut text, "states", &self.states);
        write_list(&mut text, "samplers", &self.samplers);
        write_list(&mut text, "buffers", &self.buffers);
        write_list(&mut text, "images", &self.images);
        write_list(&mut text, "steps", &self.steps);
        text + "\n}\n"
    }
}

fn write_list<T: Serialize>(text: &mut String, key: &str, items: &[T]) {
    let _ = write!(text, ",\n\"{key}\": [");
    for (index, item) in items.iter().enumerate() {
        text.push_str(if index == 0 { "\n  " } else { ",\n  " });
        text.push_str(&serde_json::to_string(item).expect("a description has no map and no fallible field"));
    }
    text.push_str("\n]");
}
