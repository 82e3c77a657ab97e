//! Writes the GLSL around a semantic function: its interface, and a `main` that calls it.
//!
//! This is OpenGL's wrapper. The linker turns it into Vulkan's, and the HLSL target into Direct3D's.

use std::collections::HashSet;

use super::information::{Direction, Semantic, ShaderInformation, ValueType};
use crate::reflection::Stage;
use crate::source::Diagnostic;

/// The uniform buffer that holds the automatic uniforms, if they are not loose.
const AUTO_BLOCK: &str = "AutoUniforms";
/// The fragment output that takes a function's result, unless a uniform or another output has the name.
const RESULT: &str = "color";

/// Functions that also go by their HLSL names: that name, its number of parameters, and the rest of its `#define`.
const FUNCTIONS: [(&str, usize, &str); 10] = [
    ("lerp", 3, " mix"),
    ("frac", 1, " fract"),
    ("rsqrt", 1, " inversesqrt"),
    ("atan2", 2, " atan"),
    ("ddx", 1, " dFdx"),
    ("ddy", 1, " dFdy"),
    ("tex2D", 2, " texture"),
    ("tex3D", 2, " texture"),
    ("texCUBE", 2, " texture"),
    ("saturate", 1, "(x) clamp(x, 0.0, 1.0)"),
];

/// Where a value comes from or goes to.
enum Port {
    /// One of GLSL's own variables, and its type.
    BuiltIn(&'static str, ValueType),
    Auto(&'static str),
    Attribute,
    /// Named after its semantic, which is what the two stages agree on.
    Varying,
    Target(u8),
}

impl Port {
    fn of(stage: Stage, is_input: bool, semantic: Semantic) -> Option<Self> {
        use Semantic::*;
        let is_vertex_data = semantic.is_vertex_data();
        Some(match (stage, is_input, semantic) {
            (_, true, WorldMatrix | ViewMatrix | ProjectionMatrix) => Self::Auto(semantic.auto_uniform()?),
            (Stage::Vertex, true, VertexId) => Self::BuiltIn("gl_VertexID", ValueType::Int),
            (Stage::Vertex, true, InstanceId) => Self::BuiltIn("gl_InstanceID", ValueType::Int),
            (Stage::Vertex, true, _) if is_vertex_data || semantic == Position => Self::Attribute,
            (Stage::Vertex, false, Position) => Self::BuiltIn("gl_Position", ValueType::Vector4),
            (Stage::Vertex, false, PointSize) => Self::BuiltIn("gl_PointSize", ValueType::Float),
            (Stage::Vertex, false, _) | (Stage::Fragment, true, _) if is_vertex_data => Self::Varying,
            (Stage::Fragment, true, WindowPosition) => Self::BuiltIn("gl_FragCoord", ValueType::Vector4),
            (Stage::Fragment, true, FrontFace) => Self::BuiltIn("gl_FrontFacing", ValueType::Bool),
            (Stage::Fragment, false, Depth) => Self::BuiltIn("gl_FragDepth", ValueType::Float),
            (Stage::Fragment, false, Color(index)) => Self::Target(index),
            _ => return None,
        })
    }
}

impl ValueType {
    pub(super) fn is_sampler(self) -> bool {
        matches!(self, Self::Sampler2D | Self::Sampler3D | Self::SamplerCube)
    }

    fn is_integer(self) -> bool {
        self.glsl().starts_with(['i', 'u'])
    }
}

/// A fault, and the argument that has it.
pub(super) type Fault = (Option<usize>, Diagnostic);

impl ShaderInformation {
    /// The whole OpenGL 3.3 shader. With `uniform_buffer`, the automatic uniforms are the members of
    /// the std140 block `AutoUniforms`, and otherwise loose.
    pub fn opengl(&self, uniform_buffer: bool) -> Result<String, Diagnostic> {
        let main = self.wrapper(uniform_buffer).map_err(|(_, error)| error)?;
        Ok(format!("{}\n{}\n{main}", self.prelude(), self.source))
    }

    pub(super) fn check(&self) -> Result<(), Fault> {
        self.wrapper(false).map(drop)
    }

    /// What comes before the source: the GLSL for each HLSL name in it.
    pub(super) fn prelude(&self) -> String {
        let words: HashSet<_> = self.source.split(is_between_words).collect();
        let types =
            ValueType::ALL.iter().filter(|(_, own, glsl)| own != glsl).map(|(_, own, glsl)| (*own, format!(" {glsl}")));
        // A macro would rename a uniform called `frac`, and put the user's own `lerp` in the place of `mix`.
        let functions = FUNCTIONS.into_iter().filter(|&(name, count, body)| {
            let would_clash = body.starts_with('(') || words.contains(body.trim_start());
            let mut lists = parameter_lists(&self.source, name).peekable();
            lists.peek().is_some() && !(would_clash && lists.any(|list| declares_values(list, count)))
        });
        let names = types.chain(functions.map(|(name, _, body)| (name, body.to_owned())));
        let defines =
            names.filter(|(name, _)| words.contains(name)).map(|(name, body)| format!("#define {name}{body}\n"));
        format!("#version 330\n{}", defines.collect::<String>())
    }

    /// What comes after the source.
    pub(super) fn wrapper(&self, uniform_buffer: bool) -> Result<String, Fault> {
        let mut wrapper = Wrapper::new(self.stage, uniform_buffer);
        let mut passed = Vec::new();
        for (index, argument) in self.arguments.iter().enumerate() {
            let (name, ty) = (identifier(&argument.name).map_err(|error| (Some(index), error))?, argument.ty);
            let mut port =
                |is_input, semantic| wrapper.port(is_input, semantic, ty, name).map_err(|error| (Some(index), error));
            passed.push(match (argument.semantic, argument.direction) {
                (Some(semantic), Direction::In) => port(true, semantic)?,
                (Some(semantic), Direction::Out) => port(false, semantic)?,
                (Some(semantic), Direction::InOut) => {
                    let (from, to) = (port(true, semantic)?, port(false, semantic)?);
                    wrapper.statements += &format!("    {to} = {from};\n");
                    to
                }
                (None, Direction::In) => {
                    wrapper.declarations += &format!("uniform {} {name};\n", ty.glsl());
                    name.to_owned()
                }
                (None, _) => {
                    return Err((Some(index), Diagnostic::new(format!("the output `{name}` has no semantic"))));
                }
            });
        }
        let function = identifier(&self.function).map_err(|error| (None, error))?;
        let mut name = RESULT.to_owned();
        while passed.contains(&name) {
            name += "Result";
        }
        let result = self.returns.map(|result| wrapper.port(false, result.semantic, result.ty, &name));
        let assignment =
            result.transpose().map_err(|error| (None, error))?.map_or(String::new(), |to| format!("{to} = "));
        if self.stage == Stage::Vertex && !wrapper.taken.contains(&(false, Semantic::Position)) {
            return Err((None, Diagnostic::new("a vertex function returns a position, or has an `out` one")));
        }
        if function == "main" {
            return Err((None, Diagnostic::new("the wrapper is `main`, so the function needs another name")));
        }
        let Wrapper { declarations, statements, .. } = wrapper;
        Ok(format!(
            "{declarations}\nvoid main()\n{{\n{statements}    {assignment}{function}({});\n}}\n",
            passed.join(", ")
        ))
    }
}

struct Wrapper {
    stage: Stage,
    uniform_buffer: bool,
    declarations: String,
    statements: String,
    /// The semantics so far, and whether each is an input.
    taken: HashSet<(bool, Semantic)>,
}

impl Wrapper {
    fn new(stage: Stage, uniform_buffer: bool) -> Self {
        let (declarations, statements) = Default::default();
        Self { stage, uniform_buffer, declarations, statements, taken: HashSet::new() }
    }

    /// Declares what carries a value, and gives the expression for it.
    fn port(&mut self, is_input: bool, semantic: Semantic, ty: ValueType, name: &str) -> Result<String, Diagnostic> {
        let (way, storage) = if is_input { ("input", "in") } else { ("output", "out") };
        let port = Port::of(self.stage, is_input, semantic)
            .ok_or_else(|| Diagnostic::new(format!("a {} function has no {semantic} {way}", self.stage)))?;
        let has_block = self.taken.iter().any(|(_, taken)| taken.auto_uniform().is_some());
        if !self.taken.insert((is_input, semantic)) {
            return Err(Diagnostic::new(format!("there is already a {semantic} {way}")));
        }
        let glsl = ty.glsl();
        let (declaration, expression) = match port {
            Port::BuiltIn(variable, own) if ty == own => (String::new(), variable.to_owned()),
            Port::BuiltIn(variable, ValueType::Int) if ty == ValueType::Uint => {
                (String::new(), format!("uint({variable})"))
            }
            Port::BuiltIn(variable, ValueType::Vector4) if is_input && ty == ValueType::Vector2 => {
                (String::new(), format!("{variable}.xy"))
            }
            Port::Auto(uniform) if matches!(ty, ValueType::Matrix3 | ValueType::Matrix4) => {
                let declaration = match (self.uniform_buffer, has_block) {
                    (false, _) => format!("uniform mat4 {uniform};\n"),
                    (true, false) => {
                        let members = Semantic::AUTO_UNIFORMS.map(|(_, name)| format!("    mat4 {name};\n")).concat();
                        format!("layout(std140) uniform {AUTO_BLOCK}\n{{\n{members}}};\n")
                    }
                    (true, true) => String::new(),
                };
                (declaration, if ty == ValueType::Matrix4 { uniform.to_owned() } else { format!("mat3({uniform})") })
            }
            Port::Attribute | Port::Varying | Port::Target(_) if ty.is_sampler() || ty == ValueType::Bool => {
                return Err(Diagnostic::new(format!("a {semantic} cannot be a `{glsl}`")));
            }
            Port::Attribute => (format!("in {glsl} {name};\n"), name.to_owned()),
            Port::Varying => {
                let flat = if ty.is_integer() { "flat " } else { "" };
                (format!("{flat}{storage} {glsl} v{semantic};\n"), format!("v{semantic}"))
            }
            Port::Target(index) => (format!("layout(location = {index}) out {glsl} {name};\n"), name.to_owned()),
            Port::BuiltIn(..) | Port::Auto(_) => {
                return Err(Diagnostic::new(format!("a {semantic} {way} cannot be a `{glsl}`")));
            }
        };
        self.declarations += &declaration;
        Ok(expression)
    }
}

fn is_between_words(character: char) -> bool {
    !character.is_ascii_alphanumeric() && character != '_'
}

/// For each call or declaration of `name`, what follows its `(` up to the next parenthesis.
fn parameter_lists<'a>(source: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let whole_words = source.match_indices(name).filter(|&(at, _)| at == 0 || source[..at].ends_with(is_between_words));
    whole_words.filter_map(|(at, _)| source[at + name.len()..].trim_start().strip_prefix('(')?.split(['(', ')']).next())
}

/// Whether a list is of `count` named parameters, each of a type that is no struct.
fn declares_values(list: &str, count: usize) -> bool {
    let is_value = |parameter: &str| match parameter.split_whitespace().collect::<Vec<_>>()[..] {
        [.., ty, _] => ValueType::ALL.iter().any(|(_, own, glsl)| [own, glsl].contains(&&ty)),
        _ => false,
    };
    list.split(',').count() == count && list.split(',').all(is_value)
}

/// Names come from JSON too, and go into code.
fn identifier(name: &str) -> Result<&str, Diagnostic> {
    let is_word =
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_word { Ok(name) } else { Err(Diagnostic::new(format!("`{name}` is not a name"))) }
}
