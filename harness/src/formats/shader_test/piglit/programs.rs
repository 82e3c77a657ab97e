//! The shader sections of a piglit test, stand-ins for the stages that OpenGL lets a program
//! leave out, and a program for each state that is compiled in.

use std::collections::{BTreeMap, HashMap};

use ash::vk;

use super::require::Required;
use crate::emitter::reflection::{Dialect, Stage};
use crate::emitter::source::{SourceFile, Span};
use crate::emitter::{Code, GlState, Options, ProgramSource, StageSource};
use crate::formats::script::{Result, invalid, unsupported};
use crate::formats::shader_test::sections::Sections;
use crate::scene::{PipelineState, ProgramId, Scene, Shaders};

const PASSTHROUGH: &str = "
#if __VERSION__ < 130
#define INPUT attribute
#else
#define INPUT in
#endif
INPUT vec4 piglit_vertex;
void main() { gl_Position = piglit_vertex; }
";

/// What the fixed vertex stage does for each name that a later stage reads.
const FIXED_VARYINGS: [(&str, &str); 5] = [
    ("gl_Color", "gl_FrontColor = gl_Color;"),
    ("gl_FrontColor", "gl_FrontColor = gl_Color;"),
    ("gl_SecondaryColor", "gl_FrontSecondaryColor = gl_SecondaryColor;"),
    ("gl_FogFragCoord", "gl_FogFragCoord = gl_FogCoord;"),
    (
        "gl_TexCoord",
        "gl_TexCoord[0] = gl_MultiTexCoord0; gl_TexCoord[1] = gl_MultiTexCoord1;
         gl_TexCoord[2] = gl_MultiTexCoord2; gl_TexCoord[3] = gl_MultiTexCoord3;
         gl_TexCoord[4] = gl_MultiTexCoord4; gl_TexCoord[5] = gl_MultiTexCoord5;
         gl_TexCoord[6] = gl_MultiTexCoord6; gl_TexCoord[7] = gl_MultiTexCoord7;",
    ),
];

/// The words of each stage's source.
type Vocabulary = BTreeMap<Stage, std::collections::HashSet<String>>;

pub(super) struct Programs {
    stages: BTreeMap<Stage, Vec<Span>>,
    vocabulary: Vocabulary,
    /// The first shader section's header.
    header: Option<Span>,
    options: Options,
    /// By state, and the text of the stand-in for tessellation control.
    made: HashMap<(GlState, Option<String>), ProgramId>,
    /// The `link error` command.
    pub link_error: Option<Span>,
    pub point_size_enabled: bool,
    pub outer_levels: [f32; 4],
    pub inner_levels: [f32; 2],
}

fn stand_in(stage: Stage, text: &str) -> Span {
    SourceFile::new(format!("stand-in {stage} shader"), text).whole()
}

impl Programs {
    pub fn read(sections: &Sections, &Required { version, linker, .. }: &Required) -> Result<Self> {
        let mut stages = BTreeMap::<_, Vec<_>>::new();
        let mut header = None;
        for section in &sections.all {
            let (stage, unit) = match (section.shader(), section.name.text()) {
                (Some((stage, "")), _) => (stage, section.body.clone()),
                (Some((Stage::Vertex, "passthrough")), _) => (Stage::Vertex, stand_in(Stage::Vertex, PASSTHROUGH)),
                // These stand beside the GLSL, for runs that ask for SPIR-V.
                (Some((_, "spirv" | "specializations")), _) | (_, "require" | "test" | "vertex data") => continue,
                (_, name) => return unsupported(&section.name, format!("the piglit section `[{name}]`")),
            };
            header.get_or_insert_with(|| section.name.clone());
            stages.entry(stage).or_default().push(unit);
        }
        let words = |units: &[Span]| {
            let all = units.iter().flat_map(|unit| unit.text().split(|c: char| !c.is_alphanumeric() && c != '_'));
            let telling = ["gl_", "piglit_", "ftransform", "shadow"];
            all.filter(|word| telling.iter().any(|start| word.starts_with(start))).map(String::from).collect()
        };
        Ok(Self {
            vocabulary: stages.iter().map(|(&stage, units)| (stage, words(units))).collect(),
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
            outer_levels: [1.0; 4],
            inner_levels: [1.0; 2],
        })
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.stages.contains_key(&stage)
    }

    /// Whether a stage spells one of OpenGL's or piglit's names.
    pub fn spells(&self, stage: Stage, name: &str) -> bool {
        self.vocabulary.get(&stage).is_some_and(|words| words.contains(name))
    }

    /// Whether any stage calls `shadow2D` or one of its family.
    pub fn has_legacy_shadow_lookup(&self) -> bool {
        self.vocabulary.values().flatten().any(|word| word.starts_with("shadow1D") || word.starts_with("shadow2D"))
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
        let needs_control = self.has(Stage::TessellationEvaluation) && !self.has(Stage::TessellationControl);
        let control = needs_control.then(|| self.fixed_control(state.patch_control_points, at)).transpose()?;
        let key = (gl_state, control);
        if let Some(&program) = self.made.get(&key) {
            return Ok(program);
        }
        let mut stages = self.stages.clone();
        let fixed = [
            (Stage::Vertex, Some(self.fixed_vertex())),
            (Stage::TessellationControl, key.1.clone()),
            (Stage::Fragment, Some(self.fixed_fragment())),
        ];
        for (stage, text) in fixed.into_iter().filter_map(|(stage, text)| Some((stage, text?))) {
            stages.entry(stage).or_insert_with(|| vec![stand_in(stage, &text)]);
        }
        let program = scene.add_program(self.header.as_ref().unwrap_or(at).with(self.shaders(stages, gl_state)));
        self.made.insert(key, program);
        Ok(program)
    }

    /// The program for a dispatch.
    pub fn compute(&mut self, at: &Span, scene: &mut Scene) -> Result<ProgramId> {
        if !self.has(Stage::Compute) {
            return invalid(at, "the test has no compute shader");
        }
        let shaders = self.header.as_ref().unwrap_or(at).with(self.shaders(self.stages.clone(), GlState::default()));
        Ok(*self.made.entry(Default::default()).or_insert_with(|| scene.add_program(shaders)))
    }

    /// A test that runs nothing is about whether its shaders link.
    pub fn finish(&self, scene: &mut Scene) -> Result<()> {
        match (&self.link_error, &self.header) {
            (Some(at), _) if !self.made.is_empty() => return invalid(at, "a program that does not link cannot run"),
            (Some(at), None) => return invalid(at, "the test has no shaders to link"),
            (_, Some(header)) if self.made.is_empty() => {
                let shaders = self.shaders(self.stages.clone(), GlState::default());
                let at = self.link_error.as_ref().unwrap_or(header);
                scene.add_program(at.with(Shaders { must_not_compile: self.link_error.is_some(), ..shaders }));
            }
            _ => {}
        }
        Ok(())
    }

    fn shaders(&self, stages: BTreeMap<Stage, Vec<Span>>, gl_state: GlState) -> Shaders {
        // OpenGL's rules for linking do not reach the fixed stages that stand-ins replace.
        let gl_linker = self.options.gl_linker.filter(|_| stages.len() == self.stages.len());
        let stages = stages.into_iter().map(|(stage, units)| StageSource::new(stage, Code::Glsl(units))).collect();
        Shaders::new(
            ProgramSource::Stages { name: "test".into(), stages },
            Options { gl_state, gl_linker, ..self.options.clone() },
        )
    }

    fn fixed_vertex(&self) -> String {
        let is_read = |name| self.stages.keys().any(|&stage| self.spells(stage, name));
        let wanted = FIXED_VARYINGS
            .iter()
            .filter(|(name, _)| is_read(name) || (*name == "gl_Color" && !self.has(Stage::Fragment)));
        let copies: String = wanted.map(|(_, statement)| *statement).collect();
        format!("#version 110\nvoid main() {{ gl_Position = ftransform(); {copies} }}\n")
    }

    fn fixed_fragment(&self) -> String {
        let is_written = |&stage: &Stage| self.spells(stage, "gl_FrontColor") || self.spells(stage, "gl_BackColor");
        let color =
            if !self.has(Stage::Vertex) || self.stages.keys().any(is_written) { "gl_Color" } else { "vec4(1.0)" };
        format!("#version 110\nvoid main() {{ gl_FragColor = {color}; }}\n")
    }

    fn fixed_control(&self, vertices: u32, at: &Span) -> Result<String> {
        let mut lines = self.stages[&Stage::TessellationEvaluation].iter().flat_map(|unit| unit.text().lines());
        let declares_input =
            |line: &str| line.split_whitespace().any(|word| word == "in") && !line.contains("gl_PerVertex");
        let reads_more =
            ["gl_PointSize", "gl_ClipDistance", "gl_FrontColor"].iter().any(|name| self.spells(Stage::Vertex, name));
        if reads_more || lines.any(declares_input) {
            return unsupported(at, "passing varyings to tessellation evaluation with no tessellation control shader");
        }
        let levels = |name: &str, levels: &[f32]| -> String {
            levels
                .iter()
                .enumerate()
                .map(|(index, level)| format!("gl_TessLevel{name}[{index}] = {level:?};\n"))
                .collect()
        };
        Ok(format!(
            "#version 400\nlayout(vertices = {vertices}) out;\nvoid main() {{\n\
             gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;\n{}{}}}\n",
            levels("Outer", &self.outer_levels),
            levels("Inner", &self.inner_levels),
        ))
    }
}
