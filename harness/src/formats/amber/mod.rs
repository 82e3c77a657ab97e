//! Parses AmberScript.
//!
//! Declarations are read first and commands are kept, since a later pipeline may still give a
//! buffer its size. [`build`] then turns the commands into steps.

mod bind;
mod buffer;
mod build;
mod command;
mod memory;
mod model;
mod pipeline;
mod rays;
mod shader;
mod state;
mod structure;
mod types;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use types::MAX_STRUCT_NUMBERS;

use super::budget::Budget;
use super::script::{Literals, Result, Words, requirement};
use crate::emitter::Options;
use crate::emitter::reflection::Dialect;
use crate::emitter::source::{Confinement, SourceFile, Spanned, read_bytes};
use crate::scene::{BottomLevelId, Requirement, SamplerState, Scene, Style, TopLevelId};

const DECLARATIONS: [&str; 15] = [
    "BUFFER",
    "DERIVE_PIPELINE",
    "DEVICE_EXTENSION",
    "DEVICE_FEATURE",
    "DEVICE_PROPERTY",
    "IMAGE",
    "INSTANCE_EXTENSION",
    "PIPELINE",
    "REPEAT",
    "SAMPLER",
    "SET",
    "SHADER",
    "STRUCT",
    "VIRTUAL_FILE",
    "ACCELERATION_STRUCTURE",
];

/// The declarations of one kind, in order and by name.
struct Table<T> {
    kind: &'static str,
    items: Vec<T>,
    names: HashMap<String, usize>,
}

impl<T> Table<T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, items: Vec::new(), names: HashMap::new() }
    }

    /// Takes a name that is not in use yet.
    fn new_name(&self, words: &mut Words) -> Result<String> {
        let name = words.word(&format!("a name for the {}", self.kind))?;
        if self.names.contains_key(name) {
            return words.fail(format!("there is already a {} named `{name}`", self.kind));
        }
        Ok(name.into())
    }

    fn add(&mut self, name: String, item: T) -> usize {
        self.names.insert(name, self.items.len());
        self.items.push(item);
        self.items.len() - 1
    }

    /// Takes the name of an item.
    fn find(&self, words: &mut Words) -> Result<usize> {
        let name = words.word(&format!("the name of a {}", self.kind))?;
        self.names.get(name).copied().ok_or_else(|| {
            let mut names: Vec<_> = self.names.keys().collect();
            names.sort();
            words.unknown(self.kind, names)
        })
    }
}

/// A script, as far as it has been read.
struct Script<'a> {
    scene: Scene,
    file: &'a SourceFile,
    confinement: &'a Confinement,
    options: Options,
    shaders: Table<shader::Shader>,
    structs: Table<types::Struct>,
    buffers: Table<buffer::Storage>,
    samplers: Table<SamplerState>,
    bottom_levels: Table<BottomLevelId>,
    top_levels: Table<TopLevelId>,
    pipelines: Table<model::Pipeline>,
    /// Runs of commands, each with the number of times that it runs.
    commands: Vec<(u32, Vec<Spanned<command::Command>>)>,
    /// Commands so far, with repeats unrolled.
    unrolled: usize,
    /// Counts the data so far that no buffer's size accounts for.
    budget: &'a Budget,
    /// The sizes that buffers so far were declared with.
    declared_bytes: u64,
}

pub(super) fn parse(file: &Arc<SourceFile>, confinement: &Confinement) -> Result<Scene> {
    Budget::around(|budget| parse_within(file, confinement, budget))
}

fn parse_within(file: &Arc<SourceFile>, confinement: &Confinement, budget: &Budget) -> Result<Scene> {
    let mut script = Script {
        scene: Scene::new(Style::VulkanScript),
        file,
        confinement,
        options: Options { dialect: Some(Dialect::Vulkan), ..Options::default() },
        shaders: Table::new("shader"),
        structs: Table::new("struct"),
        buffers: Table::new("buffer"),
        samplers: Table::new("sampler"),
        bottom_levels: Table::new("bottom-level structure"),
        top_levels: Table::new("top-level structure"),
        pipelines: Table::new("pipeline"),
        commands: Vec::new(),
        unrolled: 0,
        budget,
        declared_bytes: 0,
    };
    let text = file.whole();
    let mut words = Words::new(&text, Literals::Amber);
    while words.next_statement() {
        let steps = script.unrolled;
        script.statement(&mut words)?;
        // A declaration counts as a step too.
        script.count_steps(usize::from(script.unrolled == steps), &words.statement())?;
        words.end_line()?;
    }
    build::scene(script)
}

impl Script<'_> {
    fn statement(&mut self, words: &mut Words) -> Result<()> {
        let requirement = match words.word("a command")? {
            "BUFFER" => return self.buffer(words),
            "IMAGE" => return self.image(words),
            "STRUCT" => return self.structure(words),
            "SAMPLER" => return self.sampler(words),
            "SHADER" => return self.shader(words),
            "VIRTUAL_FILE" => return self.virtual_file(words),
            "PIPELINE" => return self.pipeline(words),
            "DERIVE_PIPELINE" => return self.derived_pipeline(words),
            "REPEAT" => return self.repeat(words),
            "ACCELERATION_STRUCTURE" => return self.acceleration_structure(words),
            "SET" => {
                words.expect("ENGINE_DATA")?;
                words.expect("fence_timeout_ms")?;
                // The run's own timeout governs every wait.
                return words.integer::<u32>().map(drop);
            }
            "DEVICE_FEATURE" | "DEVICE_PROPERTY" => requirement(words)?,
            "DEVICE_EXTENSION" => Requirement::DeviceExtension(words.word("an extension")?.into()),
            "INSTANCE_EXTENSION" => Requirement::InstanceExtension(words.word("an extension")?.into()),
            name => {
                let command = self.command(name, words, &DECLARATIONS)?;
                return self.run_once(command);
            }
        };
        self.scene.requirements.push(words.statement().with(requirement));
        Ok(())
    }

    /// Takes the name of a file beside the script.
    fn path(&mut self, words: &mut Words) -> Result<PathBuf> {
        let path = self.file.folder().join(words.quoted("a file name")?);
        self.confinement.admit(&path).map_err(|error| error.at(&words.here()))?;
        self.scene.files.push(path.clone());
        Ok(path)
    }

    /// As [`path`](Self::path), for a file that will be read whole. `None` if it is only being measured.
    fn counted_path(&mut self, words: &mut Words) -> Result<Option<PathBuf>> {
        let path = self.path(words)?;
        self.budget.spend_on_file(&words.here(), &path)?;
        Ok((!self.budget.is_measuring()).then_some(path))
    }

    /// Takes the name of a file beside the script, and reads it.
    fn read(&mut self, words: &mut Words) -> Result<Vec<u8>> {
        let Some(path) = self.counted_path(words)? else { return Ok(Vec::new()) };
        read_bytes(&path).or_else(|error| words.fail(format!("cannot read {}: {error}", path.display())))
    }

    /// Takes the name of a text file beside the script, and reads it.
    fn read_text(&mut self, words: &mut Words) -> Result<Arc<SourceFile>> {
        let Some(path) = self.counted_path(words)? else { return Ok(SourceFile::new("", "")) };
        Ok(SourceFile::read(&path).map_err(|error| error.note(&words.here(), "named here"))?)
    }
}
