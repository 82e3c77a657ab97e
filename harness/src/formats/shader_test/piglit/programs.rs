//! The shader sections of a piglit test, and a program for each state that is compiled in.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ash::vk;

use super::require::Required;
use crate::emitter::reflection::{Dialect, Stage};
use crate::emitter::source::{SourceFile, Span, Spanned};
use crate::emitter::{Code, GlState, Options, ProgramSource, StageSource};
use crate::formats::script::{Result, invalid, unsupported};
use crate::formats::shader_test::sections::Sections;
use crate::scene::{FixedFunction, PipelineState, ProgramId, Scene, Shaders, UniformCheck};
use crate::stand_ins::Vocabulary;

const PASSTHROUGH: &str = "
#if __VERSION__ < 130
#define INPUT attribute
#else
#define INPUT in
#endif
INPUT vec4 piglit_vertex;
void main() { gl_Position = piglit_vertex; }
";

pub(super) struct Programs {
    stages: Vec<StageSource>,
    vocabulary: Vocabulary,
    /// The first shader section's header.
    header: Option<Span>,
    options: Options,
    /// By state, and the fixed function as text.
    made: HashMap<(GlState, String), ProgramId>,
    /// The `link error` command.
    pub link_error: Option<Span>,
    pub point_size_enabled: bool,
    pub fixed: FixedFunction,
    pub uniform_checks: Vec<Spanned<UniformCheck>>,
}

impl Programs {
    pub fn read(sections: &Sections, &Required { version, linker, .. }: &Required) -> Result<Self> {
        let mut stages = BTreeMap::<_, Vec<_>>::new();
        let mut header = None;
        for section in &sections.all {
            let (stage, unit) = match (section.shader(), section.name.text()) {
                (Some((stage, "")), _) => (stage, section.body.clone()),
                (Some((Stage::Vertex, "passthrough")), _) => {
                    (Stage::Vertex, SourceFile::new("passthrough vertex shader", PASSTHROUGH).whole())
                }
                // These stand beside the GLSL, for runs that ask for SPIR-V.
                (Some((_, "spirv" | "specializations")), _) | (_, "require" | "test" | "vertex data") => continue,
                (_, name) => return unsupported(&section.name, format!("the piglit section `[{name}]`")),
            };
            header.get_or_insert_with(|| section.name.clone());
            stages.entry(stage).or_default().push(unit);
        }
        let stages: Vec<_> =
            stages.into_iter().map(|(stage, units)| StageSource::new(stage, Code::Glsl(units))).collect();
        Ok(Self {
            vocabulary: Vocabulary::of(&stages),
            stages,
            header,
            options: Options {
                unstated_version: version,
                gl_linker: linker,
                dialect: Some(Dialect::Gl),
                ..Options::default()
            },
            made: HashMap::new(),
            link_error: None,
            point_size_enabled: matches!(version, Some(100 | 300 | 310 | 320)),
            fixed: FixedFunction::default(),
            uniform_checks: Vec::new(),
        })
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.vocabulary.has(stage)
    }

    /// Whether a stage spells one of OpenGL's or piglit's names.
    pub fn spells(&self, stage: Stage, name: &str) -> bool {
        self.vocabulary.spells(stage, name)
    }

    /// The names of OpenGL and of piglit that any stage spells.
    pub fn names(&self) -> BTreeSet<&str> {
        self.vocabulary.words().map(String::as_str).collect()
    }

    /// Whether any stage calls `shadow2D` or one of its family.
    pub fn has_legacy_shadow_lookup(&self) -> bool {
        self.vocabulary.words().any(|word| word.starts_with("shadow1D") || word.starts_with("shadow2D"))
    }

    /// The program for a draw.
    pub fn graphics(
        &mut self,
        gl_state: GlState,
        state: &PipelineState,
        at: &Span,
        scene: &mut Scene,
    ) -> Result<ProgramId> {
        if self.has(Stage::Compute) {
            return invalid(at, "a compute program cannot draw");
        }
        let reshaped = self.has(Stage::Geometry) || self.has(Stage::TessellationEvaluation);
        let draws_points = state.topology == vk::PrimitiveTopology::POINT_LIST && !reshaped;
        if draws_points && !self.point_size_enabled && self.spells(Stage::Vertex, "gl_PointSize") {
            return unsupported(at, "ignoring `gl_PointSize`, as OpenGL does without `GL_PROGRAM_POINT_SIZE`");
        }
        let tessellates = self.has(Stage::TessellationEvaluation) && !self.has(Stage::TessellationControl);
        let fixed = match tessellates {
            true => FixedFunction { patch_vertices: state.patch_control_points, ..self.fixed },
            false => FixedFunction::default(),
        };
        let key = (gl_state, format!("{fixed:?}"));
        if let Some(&program) = self.made.get(&key) {
            return Ok(program);
        }
        let shaders = Shaders { fixed_function: Some(fixed), ..self.shaders(gl_state) };
        let program = scene.add_program(self.header.as_ref().unwrap_or(at).with(shaders));
        self.made.insert(key, program);
        Ok(program)
    }

    /// The program for a dispatch.
    pub fn compute(&mut self, at: &Span, scene: &mut Scene) -> Result<ProgramId> {
        if !self.has(Stage::Compute) {
            return invalid(at, "the test has no compute shader");
        }
        let shaders = self.header.as_ref().unwrap_or(at).with(self.shaders(GlState::default()));
        Ok(*self.made.entry(Default::default()).or_insert_with(|| scene.add_program(shaders)))
    }

    /// A test that runs nothing is about whether its shaders link.
    pub fn finish(self, scene: &mut Scene) -> Result<()> {
        match (&self.link_error, &self.header) {
            (Some(at), _) if !self.made.is_empty() => return invalid(at, "a program that does not link cannot run"),
            (Some(at), None) => return invalid(at, "the test has no shaders to link"),
            (_, Some(header)) if self.made.is_empty() => {
                let shaders = self.shaders(GlState::default());
                let at = self.link_error.as_ref().unwrap_or(header);
                scene.add_program(at.with(Shaders { must_not_compile: self.link_error.is_some(), ..shaders }));
            }
            _ => {}
        }
        match (scene.programs.first_mut(), self.uniform_checks.first()) {
            (Some(program), _) if !program.must_not_compile => program.value.uniform_checks = self.uniform_checks,
            (_, Some(check)) => return invalid(&check.span, "the test has no linked program to ask"),
            (_, None) => {}
        }
        Ok(())
    }

    fn shaders(&self, gl_state: GlState) -> Shaders {
        let source = ProgramSource::Stages { name: "test".into(), stages: self.stages.clone() };
        Shaders::new(source, Options { gl_state, ..self.options.clone() })
    }
}
