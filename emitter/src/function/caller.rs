//! Writes the stages that read each row's arguments from one image, and put its results in another.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::excerpt::{Excerpt, OWN_MAIN};
use super::signature::Written;
use super::table::{self, Grid};
use super::{Callable, Slot};
use crate::reflection::{Dialect, Numeric, Scalar, Stage};
use crate::source::{SourceFile, Span};
use crate::syntax::{Profile, Ty, Unit, Version};
use crate::{Code, Options, ProgramSource, StageSource};

/// Where a Vulkan caller's own descriptors start, clear of any that a file would have.
const FIRST_BINDING: usize = 1000;

/// All that a caller needs to know of the source.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    function: String,
    version: Version,
    dialect: Dialect,
    extensions: String,
    pieces: Vec<Span>,
    needs_fragment: bool,
    has_group_size: bool,
    uniforms: Vec<String>,
    locals: Vec<String>,
    arguments: Vec<String>,
    result: Option<String>,
    /// The variable of each input, and of each output.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

/// A program that calls a function for each row of a table. [`table::encode`] gives its texels.
pub struct Caller {
    /// A compute stage, or else a vertex stage that takes clip positions, and a fragment stage.
    pub source: ProgramSource,
    /// What to compile it with.
    pub options: Options,
    /// The texture [`Caller::ARGUMENTS`]: row after row, each scalar of the inputs. With slopes, each is followed
    /// by how much it grows from one pixel to the next in x, and in y.
    pub arguments: Grid,
    /// Row after row, each scalar of the outputs.
    pub results: Grid,
    /// For a dispatch, its work groups; the results go to the image [`Caller::RESULTS`], a texel each.
    /// A draw has a square of two by two pixels for each.
    pub groups: Option<Grid>,
    /// In a draw, the row of each square whose left pixel had the arguments as they are.
    pub exact_row: u32,
}

impl Caller {
    /// The name of the texture that it reads.
    pub const ARGUMENTS: &str = "shaderproof_arguments";
    /// The name of the image or output that it writes.
    pub const RESULTS: &str = "shaderproof_results";
}

impl Plan {
    pub fn new(function: &str, excerpt: &Excerpt, version: Version, dialect: Dialect, unit: &Unit) -> Self {
        let extension = |(name, is_required): &(crate::syntax::Token, bool)| {
            format!("#extension {} : {}\n", name.text, if *is_required { "require" } else { "enable" })
        };
        Self {
            function: if function == "main" { OWN_MAIN } else { function }.into(),
            version,
            dialect,
            extensions: unit.extensions.iter().map(extension).collect(),
            pieces: excerpt.pieces(),
            needs_fragment: excerpt.needs_fragment(),
            has_group_size: !excerpt.indices_of(&[super::Kind::GroupSize]).is_empty(),
            uniforms: Vec::new(),
            locals: Vec::new(),
            arguments: Vec::new(),
            result: None,
            reads: Vec::new(),
            writes: Vec::new(),
        }
    }

    /// Adds a local of the caller, which is the next argument or takes the result, and gives its name.
    pub fn pass_variable(&mut self, ty: &Ty, is_result: bool) -> String {
        let name = format!("shaderproof_{}", self.locals.len());
        self.locals.push(declaration(ty, &name));
        if is_result {
            self.result = Some(name.clone());
        } else {
            self.arguments.push(name.clone());
        }
        name
    }

    /// Passes the uniform that has a parameter's name, and declares it unless the file does.
    pub fn pass_uniform(&mut self, parameter: &Written, ty: &Ty, is_declared: bool) {
        if !is_declared {
            let layout = self.binding(2 + self.uniforms.len(), "");
            let precision = if self.version.is_es() && ty.structure().is_none() { "highp " } else { "" };
            let qualifiers = parameter.qualifiers.join(" ");
            self.uniforms.push(format!("{layout}{qualifiers} uniform {precision}{}", declaration(ty, parameter.name)));
        }
        self.arguments.push(parameter.name.into());
    }

    /// The layout of the caller's descriptor of this index, with another entry if `more` is one.
    fn binding(&self, index: usize, more: &str) -> String {
        let binding =
            (self.dialect == Dialect::Vulkan).then(|| format!("set = 0, binding = {}", FIRST_BINDING + index));
        let entries: Vec<_> =
            binding.as_deref().into_iter().chain(Some(more).filter(|more| !more.is_empty())).collect();
        if entries.is_empty() { String::new() } else { format!("layout({}) ", entries.join(", ")) }
    }

    fn header(&self) -> String {
        let profile = match self.version.profile {
            Profile::Es if self.version.number >= 300 => " es",
            Profile::Compatibility if self.version.number >= 150 => " compatibility",
            _ => "",
        };
        format!("#version {}{profile}\n", self.version.number)
    }

    fn precisions(&self) -> &'static str {
        if self.version.is_es() { "precision highp float;\nprecision highp int;\n" } else { "" }
    }

    fn highp(&self) -> &'static str {
        if self.version.is_es() { "highp " } else { "" }
    }

    /// The start of a declaration of the vertex input or fragment output.
    fn located(&self) -> &'static str {
        if self.dialect == Dialect::Vulkan { "layout(location = 0) " } else { "" }
    }

    fn is_modern(&self) -> bool {
        self.version.at_least(130, 300)
    }

    /// GLSL for the texel of a grid that holds thing `index`. Pictures lie bottom-up in a GL program.
    fn texel(&self, grid: Grid, index: &str) -> String {
        let row = format!("{index} / {}", grid.columns);
        format!("ivec2({index} - {row} * {}, {})", grid.columns, self.upright(grid, &row))
    }

    fn upright(&self, grid: Grid, row: &str) -> String {
        if self.dialect == Dialect::Gl { format!("{} - {row}", grid.rows - 1) } else { row.into() }
    }

    fn vertex_stage(&self) -> String {
        let storage = if self.is_modern() { "in" } else { "attribute" };
        format!(
            "{}{}{storage} vec2 corner;\nvoid main() {{ gl_Position = vec4(corner, 0.0, 1.0); }}\n",
            self.header(),
            self.located()
        )
    }

    /// All that comes before `main`.
    fn declarations(&self, callable: &Callable, arguments: Grid, is_draw: bool) -> String {
        let mut text = self.header() + &self.extensions + self.precisions();
        if !is_draw && !self.has_group_size {
            text += "layout(local_size_x = 1) in;\n";
        }
        text.extend((0..self.pieces.len()).map(|index| format!("#include \"{}\"\n", piece_name(index))));
        text += self.precisions();
        text.extend(self.uniforms.iter().map(|uniform| format!("{uniform};\n")));
        text += &format!("{}uniform {}sampler2D {};\n", self.binding(0, ""), self.highp(), Caller::ARGUMENTS);
        if !is_draw {
            text += &format!(
                "{}writeonly uniform {}image2D {};\n",
                self.binding(1, "rgba32f"),
                self.highp(),
                Caller::RESULTS
            );
        } else if self.is_modern() {
            text += &format!("{}out vec4 {};\n", self.located(), Caller::RESULTS);
        }

        let texel = self.texel(arguments, "index");
        let Grid { columns, rows } = arguments;
        let lookup = match self.is_modern() {
            true => format!("texelFetch({}, {texel}, 0)", Caller::ARGUMENTS),
            false => format!("texture2D({}, (vec2({texel}) + 0.5) / vec2({columns}, {rows}))", Caller::ARGUMENTS),
        };
        text += &format!("vec4 shaderproof_texel(int index) {{ return {lookup}; }}\n");
        let leaves = callable.inputs.iter().chain(&callable.outputs).flat_map(|slot| &slot.leaves);
        let scalars: BTreeMap<_, _> = leaves.map(|leaf| (type_name(leaf.scalar), leaf.scalar)).collect();
        for (ty, scalar) in scalars {
            let [read, write] = table::conversions(scalar);
            text += &format!("{ty} shaderproof_read_{ty}(vec4 t) {{ {read} }}\n");
            text += &format!("vec4 shaderproof_write_{ty}({ty} v) {{ {write} }}\n");
        }
        text
    }

    /// The statements that fetch the arguments of `shaderproof_row`, and make the call.
    fn call(&self, callable: &Callable, has_slopes: bool) -> String {
        let step = if has_slopes { 3 } else { 1 };
        let mut text: String = self.locals.iter().map(|local| format!("    {local};\n")).collect();
        let inputs: Vec<_> = scalars(&callable.inputs, &self.reads).collect();
        for (index, (place, scalar)) in inputs.iter().enumerate() {
            let ty = type_name(*scalar);
            let value = |offset: usize| {
                let at = format!("shaderproof_row * {} + {}", inputs.len() * step, index * step + offset);
                format!("shaderproof_read_{ty}(shaderproof_texel({at}))")
            };
            let _ = writeln!(text, "    {place} = {};", value(0));
            if has_slopes && scalar.is_float() {
                for (offset, axis) in [(1, 'x'), (2, 'y')] {
                    let _ = writeln!(text, "    {place} += {} * {ty}(shaderproof_odd.{axis});", value(offset));
                }
            }
        }
        let assignment = self.result.as_ref().map(|result| format!("{result} = ")).unwrap_or_default();
        text + &format!("    {assignment}{}({});\n", self.function, self.arguments.join(", "))
    }

    /// A `vec4` for each scalar that comes out.
    fn results(&self, callable: &Callable) -> Vec<String> {
        let write = |(place, scalar)| format!("shaderproof_write_{}({place})", type_name(scalar));
        scalars(&callable.outputs, &self.writes).map(write).collect()
    }

    /// Each square of pixels makes the call, and shows one scalar.
    fn fragment_main(&self, callable: &Callable, rows: usize, grid: Grid, has_slopes: bool) -> String {
        let results = self.results(callable);
        let output = if self.is_modern() { Caller::RESULTS } else { "gl_FragColor" };
        let mut text = format!(
            "void main() {{
    ivec2 shaderproof_square = ivec2(gl_FragCoord.xy) / 2;
    ivec2 shaderproof_odd = ivec2(gl_FragCoord.xy) - 2 * shaderproof_square;
    int shaderproof_index = ({}) * {} + shaderproof_square.x;
    int shaderproof_row = shaderproof_index / {count};
    shaderproof_index -= shaderproof_row * {count};
    if (shaderproof_row >= {rows}) shaderproof_row = 0;\n",
            self.upright(grid, "shaderproof_square.y"),
            grid.columns,
            count = results.len(),
        );
        text += &self.call(callable, has_slopes);
        for (index, result) in results.iter().enumerate() {
            text += &format!("    if (shaderproof_index == {index}) {output} = {result};\n");
        }
        text + "}\n"
    }

    /// Each work group makes the call.
    fn compute_main(&self, callable: &Callable, rows: usize, grid: Grid) -> String {
        let results = self.results(callable);
        let mut text = format!(
            "void main() {{
    int shaderproof_group = int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
    int shaderproof_row = shaderproof_group < {rows} ? shaderproof_group : 0;\n"
        );
        text += &self.call(callable, false);
        text += &format!("    if (shaderproof_group >= {rows} || gl_LocalInvocationIndex != 0u) return;\n");
        for (index, result) in results.iter().enumerate() {
            let texel = self.texel(grid, &format!("(shaderproof_row * {} + {index})", results.len()));
            text += &format!("    imageStore({}, {texel}, {result});\n", Caller::RESULTS);
        }
        text + "}\n"
    }
}

impl Callable {
    /// The program for a table of so many rows, which has [`table::MAX_TABLE_SCALARS`] at most, and some output.
    /// It draws if the function needs derivatives, if the rows have slopes, or if its version has no compute stage.
    pub fn caller(&self, rows: usize, has_slopes: bool, options: &Options) -> Caller {
        let plan = &self.plan;
        let count = |slots: &[Slot]| rows * slots.iter().map(|slot| slot.leaves.len()).sum::<usize>();
        let arguments = Grid::holding(count(&self.inputs) * if has_slopes { 3 } else { 1 });
        let results = Grid::holding(count(&self.outputs));
        let is_draw = has_slopes || plan.needs_fragment || !plan.version.at_least(430, 310);

        let stage = |stage: Stage, text: String| {
            let file = SourceFile::new(format!("{stage} stage that calls {}", plan.function), &text);
            StageSource::new(stage, Code::Glsl(vec![file.whole()]))
        };
        let declarations = plan.declarations(self, arguments, is_draw);
        let stages = if is_draw {
            let fragment = declarations + &plan.fragment_main(self, rows, results, has_slopes);
            vec![stage(Stage::Vertex, plan.vertex_stage()), stage(Stage::Fragment, fragment)]
        } else {
            vec![stage(Stage::Compute, declarations + &plan.compute_main(self, rows, results))]
        };
        let pieces = plan.pieces.iter().enumerate().map(|(index, piece)| (piece_name(index), piece.clone()));
        Caller {
            source: ProgramSource::Stages { name: plan.function.clone(), stages },
            options: Options {
                // The pieces are preprocessed, and a macro could catch a word of the caller.
                defines: Vec::new(),
                virtual_files: pieces.collect(),
                dialect: Some(plan.dialect),
                ..options.clone()
            },
            arguments,
            results,
            groups: (!is_draw).then(|| Grid::holding(rows)),
            exact_row: u32::from(plan.dialect == Dialect::Gl),
        }
    }
}

/// The GLSL for each scalar of some slots, which lie in these variables.
fn scalars<'s>(slots: &'s [Slot], variables: &'s [String]) -> impl Iterator<Item = (String, Scalar)> + 's {
    let of_slot = |(slot, variable): (&'s Slot, &'s String)| {
        slot.leaves.iter().map(move |leaf| (format!("{variable}{}", leaf.path), leaf.scalar))
    };
    slots.iter().zip(variables).flat_map(of_slot)
}

fn piece_name(index: usize) -> String {
    format!("shaderproof-piece-{index}")
}

fn type_name(scalar: Scalar) -> String {
    Numeric::vector(scalar, 1).to_string()
}

/// With the array sizes after the name, where every version takes them.
fn declaration(ty: &Ty, name: &str) -> String {
    let sizes: String = ty.lengths().iter().map(|length| format!("[{}]", length.count())).collect();
    format!("{} {name}{sizes}", ty.innermost())
}
