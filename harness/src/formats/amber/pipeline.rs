//! `PIPELINE` and `DERIVE_PIPELINE`: their shaders, and the dispatch of their contents.

use std::collections::BTreeMap;

use ash::vk;

use super::model::{Attached, Pipeline, Rays};
use super::{Script, rays, shader, state, types};
use crate::emitter::Optimization;
use crate::emitter::reflection::{PipelineKind, Stage};
use crate::formats::script::{DEFAULT_SIZE, Result, Words, check_bindings, invalid, unsupported};
use crate::scene::PipelineState;

const CONTENTS: [&str; 13] = [
    "ATTACH",
    "BIND",
    "BLEND",
    "DEPTH",
    "FRAMEBUFFER_SIZE",
    "INDEX_DATA",
    "PATCH_CONTROL_POINTS",
    "POLYGON_MODE",
    "SHADER_OPTIMIZATION",
    "STENCIL",
    "SUBGROUP",
    "VERTEX_DATA",
    "VIEWPORT",
];

/// How the names of spirv-opt's passes start, for those that never change what a shader computes.
const PRESERVING_PASSES: [&str; 22] = [
    "ccp",
    "cfg-cleanup",
    "code-sink",
    "combine-access-chains",
    "compact-ids",
    "convert-local-access-chains",
    "copy-propagate-arrays",
    "eliminate-",
    "if-conversion",
    "inline-",
    "local-redundancy-elimination",
    "loop-",
    "merge-",
    "private-to-local",
    "reduce-load-size",
    "redundancy-elimination",
    "remove-duplicates",
    "scalar-replacement",
    "simplify-instructions",
    "ssa-rewrite",
    "strip-",
    "vector-dce",
];

impl Script<'_> {
    pub(super) fn pipeline(&mut self, words: &mut Words) -> Result<()> {
        let kinds = [
            ("compute", PipelineKind::Compute),
            ("graphics", PipelineKind::Graphics),
            ("raytracing", PipelineKind::RayTracing),
            ("ray_tracing", PipelineKind::RayTracing),
        ];
        let kind = words.choice("pipeline type", &kinds)?;
        let pipeline = Pipeline {
            name: self.pipelines.new_name(words)?,
            span: words.statement(),
            kind,
            stages: Vec::new(),
            rays: Rays::default(),
            optimization: Optimization::None,
            size: DEFAULT_SIZE,
            state: PipelineState { depth_compare: vk::CompareOp::ALWAYS, ..PipelineState::default() },
            viewport: None,
            colors: BTreeMap::new(),
            resolves: Vec::new(),
            depth_stencil: None,
            push_constants: None,
            bindings: BTreeMap::new(),
            vertex_data: Vec::new(),
            index_data: None,
        };
        self.pipeline_body(pipeline, words)
    }

    pub(super) fn derived_pipeline(&mut self, words: &mut Words) -> Result<()> {
        let name = self.pipelines.new_name(words)?;
        words.expect("FROM")?;
        let parent = self.pipelines.items[self.pipelines.find(words)?].clone();
        self.pipeline_body(Pipeline { name, span: words.statement(), ..parent }, words)
    }

    fn pipeline_body(&mut self, mut pipeline: Pipeline, words: &mut Words) -> Result<()> {
        words.end_line()?;
        while let Some(command) = words.in_block(&pipeline.span)? {
            match command {
                "ATTACH" => self.attach(&mut pipeline, words)?,
                "BIND" => self.bind(&mut pipeline, words)?,
                "VERTEX_DATA" => self.vertex_data(&mut pipeline, words)?,
                "INDEX_DATA" => pipeline.index_data = Some(self.buffers.find(words)?),
                "FRAMEBUFFER_SIZE" => pipeline.size = words.several(Words::positive)?,
                "VIEWPORT" => pipeline.viewport = Some(state::viewport(words)?),
                "POLYGON_MODE" => pipeline.state.polygon_mode = words.named("polygon mode")?,
                "PATCH_CONTROL_POINTS" => pipeline.state.patch_control_points = words.positive()?,
                "DEPTH" => state::depth(words, &mut pipeline.state)?,
                "STENCIL" => state::stencil(words, &mut pipeline.state)?,
                "BLEND" => state::blend(words, &mut pipeline.state)?,
                "SUBGROUP" => {
                    let attached = self.attached(&mut pipeline, words)?;
                    state::subgroup(words, &mut attached.subgroup)?;
                }
                "SHADER_OPTIMIZATION" => {
                    self.attached(&mut pipeline, words)?;
                    pipeline.optimization = optimization(words)?;
                }
                "SET" | "COMPILE_OPTIONS" => return words.fail("this is only for OpenCL C shaders"),
                _ if rays::CONTENTS.contains(&command) => self.ray_command(command, &mut pipeline, words)?,
                _ => return Err(words.unknown("pipeline command", CONTENTS.iter().chain(&rays::CONTENTS))),
            }
            words.end_line()?;
            check_bindings(&words.statement(), pipeline.binding_count())?;
        }
        let needed = match pipeline.kind {
            PipelineKind::Compute => Some(Stage::Compute),
            PipelineKind::Graphics => Some(Stage::Vertex),
            PipelineKind::RayTracing => (!pipeline.rays.is_library).then_some(Stage::RayGeneration),
        };
        if let Some(needed) = needed.filter(|needed| pipeline.stages.iter().all(|attached| attached.stage != *needed)) {
            return invalid(&pipeline.span, format!("the pipeline has no {needed} shader"));
        }
        self.count_steps(1 + pipeline.binding_count() + self.options.virtual_files.len(), &pipeline.span)?;
        self.size_attachments(&pipeline);
        self.pipelines.add(pipeline.name.clone(), pipeline);
        Ok(())
    }

    /// Gives a pipeline's attachments its size.
    pub(super) fn size_attachments(&mut self, pipeline: &Pipeline) {
        for (buffer, mip) in pipeline.attachments() {
            self.buffers.items[buffer].set_extent(pipeline.extent_at(mip));
        }
    }

    /// Takes the name of a shader that the pipeline has.
    fn attached<'p>(&self, pipeline: &'p mut Pipeline, words: &mut Words) -> Result<&'p mut Attached> {
        let shader = self.shaders.find(words)?;
        let attached = pipeline.stages.iter_mut().find(|attached| attached.shader == shader);
        attached.map_or_else(|| words.fail("this shader is not attached to the pipeline"), Ok)
    }

    fn attach(&self, pipeline: &mut Pipeline, words: &mut Words) -> Result<()> {
        let shader = self.shaders.find(words)?;
        let stage = if words.eat("TYPE") { shader::stage(words)? } else { self.shaders.items[shader].stage };
        let Some(stage) = stage else { return words.fail("a `multi` shader needs a `TYPE` and an `ENTRY_POINT`") };
        if pipeline.kind != stage.pipeline() {
            return words.fail(format!("a {stage} shader cannot be part of this kind of pipeline"));
        }
        let entry_point = if words.eat("ENTRY_POINT") { words.word("an entry point")? } else { "main" }.into();
        let mut constants = BTreeMap::new();
        while let Some(id) = words.option("SPECIALIZE")? {
            words.expect("AS")?;
            let scalar = types::scalar(words)?;
            let bytes = words.bits(scalar)?.to_le_bytes()[..scalar.size() as usize].to_vec();
            constants.insert(id, words.here().with(bytes));
        }
        pipeline.attach(Attached { entry_point, constants, ..Attached::new(stage, shader) });
        Ok(())
    }
}

/// shaderc offers the optimiser's two recipes, not its single passes.
fn optimization(words: &mut Words) -> Result<Optimization> {
    let opened = words.statement();
    let mut level = Optimization::None;
    while let Some(pass) = words.in_block(&opened)? {
        let preserves = PRESERVING_PASSES.iter().any(|start| pass.trim_start_matches('-').starts_with(start));
        level = match pass {
            "-Os" => Optimization::Size,
            _ if pass == "-O" || preserves => Optimization::Performance,
            _ => return unsupported(&words.here(), format!("the spirv-opt pass `{pass}`")),
        };
    }
    Ok(level)
}
