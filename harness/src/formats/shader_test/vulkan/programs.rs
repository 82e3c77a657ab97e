//! The shader sections of a Vulkan script, and a program for each choice of entry points.

use std::collections::{BTreeMap, HashMap};

use crate::emitter::reflection::{Dialect, Stage};
use crate::emitter::source::{SourceFile, Span, Spanned};
use crate::emitter::{Code, Options, ProgramSource, StageSource};
use crate::formats::script::{PASSTHROUGH, Result, hex_module, invalid};
use crate::formats::shader_test::sections::Sections;
use crate::scene::{ProgramId, Scene, Shaders};

const OTHER_SECTIONS: [&str; 5] = ["comment", "indices", "require", "test", "vertex data"];

#[derive(Default)]
pub(super) struct Programs {
    stages: BTreeMap<Stage, Spanned<StageSource>>,
    /// By whether it is the compute program, and its entry points.
    made: HashMap<(bool, Vec<String>), ProgramId>,
}

impl Programs {
    pub fn read(sections: &Sections) -> Result<Self> {
        let mut programs = Self::default();
        for section in sections.all.iter().filter(|section| !OTHER_SECTIONS.contains(&section.name.text())) {
            let name = &section.name;
            let body = &section.body;
            let (stage, code) = match section.shader() {
                Some((stage, "")) => (stage, Code::Glsl(vec![body.clone()])),
                Some((stage, "spirv")) => (stage, Code::Assembly(body.clone())),
                Some((stage, "spirv hex")) => (stage, hex_module(body, 1)?),
                Some((stage, "binary")) => (stage, hex_module(body, 4)?),
                Some((Stage::Vertex, "passthrough")) => {
                    (Stage::Vertex, Code::Assembly(SourceFile::new("passthrough", PASSTHROUGH).whole()))
                }
                _ => {
                    let known = Stage::OPENGL
                        .map(|stage| format!("{stage} shader"))
                        .into_iter()
                        .chain(OTHER_SECTIONS.map(String::from));
                    return Err(name.error("unknown section").suggest(name.text(), known).into());
                }
            };
            match (programs.stages.get_mut(&stage).map(|source| &mut source.value.code), code) {
                (None, code) => drop(programs.stages.insert(stage, name.with(StageSource::new(stage, code)))),
                (Some(Code::Glsl(units)), Code::Glsl(more)) => units.extend(more),
                _ => return invalid(name, format!("only GLSL can give the {stage} stage several sections")),
            }
        }
        Ok(programs)
    }

    pub fn set_entry_point(&mut self, stage: Stage, name: &str) {
        if let Some(source) = self.stages.get_mut(&stage) {
            source.value.entry_point = name.into();
        }
    }

    /// The program that starts with `first`, at the current entry points.
    pub fn program(&mut self, first: Stage, used_at: &Span, scene: &mut Scene) -> Result<ProgramId> {
        let Some(header) = self.stages.get(&first).map(|source| source.span.clone()) else {
            return invalid(used_at, format!("the script has no {first} shader"));
        };
        Ok(self.add(first == Stage::Compute, &header, scene))
    }

    fn add(&mut self, compute: bool, header: &Span, scene: &mut Scene) -> ProgramId {
        let stages =
            || self.stages.values().map(|source| &source.value).filter(|it| (it.stage == Stage::Compute) == compute);
        let key = (compute, stages().map(|source| source.entry_point.clone()).collect());
        *self.made.entry(key).or_insert_with(|| {
            let name = if compute { "compute" } else { "graphics" }.into();
            let source = ProgramSource::Stages { name, stages: stages().cloned().collect() };
            scene.add_program(
                header.with(Shaders::new(source, Options { dialect: Some(Dialect::Vulkan), ..Options::default() })),
            )
        })
    }

    /// Shaders that nothing runs must still compile.
    pub fn add_unused(&mut self, scene: &mut Scene) {
        let headers: Vec<_> =
            self.stages.iter().map(|(&stage, it)| (stage == Stage::Compute, it.span.clone())).collect();
        for (compute, header) in headers {
            if !self.made.keys().any(|key| key.0 == compute) {
                self.add(compute, &header, scene);
            }
        }
    }
}
