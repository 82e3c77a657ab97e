//! Reads a `[[call]]`, which becomes a texture of arguments, one dispatch or draw, and a check of its results.

mod fit;
mod given;
mod rows;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use self::fit::Fitted;
pub(super) use self::rows::RowKeys;
use self::rows::{Leeway, Row, ToleranceKey};
use super::Builder;
use super::reading::ReadingKeys;
use super::table::{Raw, Table, typed};
use super::values::At;
use crate::emitter::function::{Callable, Caller, Function, Grid, MAX_TABLE_SCALARS, Overload, encode};
use crate::emitter::reflection::{Location, Scalar};
use crate::emitter::source::{SourceFile, Span, Spanned};
use crate::emitter::{Diagnostic, ErrorKind, Options};
use crate::scene::{
    Attachment, Bind, BindTarget, CallProbe, CallRow, Check, Colors, Descriptor, Dispatch, Draw, Framebuffer, Image,
    ImageId, ImageRef, ProgramId, SamplerState, Shaders, Step, Stream, TextureView, Value,
};
use crate::texel::{Format, Number};

const TEXEL: Format = Format::new(vk::Format::R32G32B32A32_SFLOAT);

#[derive(Deserialize, JsonSchema)]
pub(super) struct CallKeys {
    /// A GLSL file: a library of functions, or a whole stage.
    source: At<String>,
    /// The function's name. `mixed(vec3, float)` names one overload.
    function: At<String>,
    /// The version of a file that has no `#version`, such as 120 or 300; 450 by default.
    version: Option<At<u32>>,
    /// How far a float may be off: an amount, or a table.
    tolerance: Option<At<ToleranceKey>>,
}

/// The rows that call one overload.
struct Calls<'c> {
    span: &'c Span,
    function: &'c str,
    callable: &'c Callable,
    rows: Vec<(Row, Fitted)>,
}

impl Builder<'_> {
    /// Gives its steps.
    pub(super) fn call(&mut self, mut table: Table) -> Result<Vec<Spanned<Step>>, Diagnostic> {
        let cases = table.raw("cases");
        let compile = table.take()?;
        let reading: ReadingKeys = table.take()?;
        let binds = self.binds(&mut table, self.size)?;
        let keys: CallKeys = table.take()?;
        let span = table.finish()?;
        let mut options = self.options(&self.options, &compile);
        reading.apply(self.file, &mut options)?;
        options.unstated_version = keys.version.as_deref().copied().or(options.unstated_version);

        let name = keys.function.split('(').next().unwrap_or_default().trim();
        let overloads = self.overloads(&keys, name, &options)?;
        let leeway = self.leeway(keys.tolerance.as_ref(), Leeway::USUAL)?;
        let rows = cases.map(|cases| self.rows(cases, leeway)).transpose()?.unwrap_or_default();
        if rows.is_empty() {
            let error = span.error("this call checks nothing: it has no rows");
            return Err(error.help("write cases = [{ args = [...], value = ... }], or cases = \"rows.csv\""));
        }
        let mut by_overload: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for row in rows {
            let (index, fitted) = fit::choose(&overloads, &row)?;
            by_overload.entry(index).or_default().push((row, fitted));
        }

        let mut steps = Vec::new();
        for (index, rows) in by_overload {
            let callable = overloads[index].callable.as_ref().map_err(Clone::clone)?;
            let calls = Calls { span: &span, function: name, callable, rows };
            steps.extend(self.steps_of(calls, &binds, &options)?.map(|step| span.with(step)));
        }
        Ok(steps)
    }

    /// Those that `function` may mean.
    fn overloads(&mut self, keys: &CallKeys, name: &str, options: &Options) -> Result<Vec<Overload>, Diagnostic> {
        let path = self.counted_file(&keys.source)?;
        let at = self.span(&keys.function);
        let Function { mut overloads, includes } =
            Function::read(&path, name, options).map_err(|error| error.at(&at))?;
        self.scene.files.extend(includes);
        self.scene.files.extend(options.reading.files().map(PathBuf::from));
        if keys.function.contains('(') {
            let signatures: Vec<_> = overloads.iter().map(|overload| format!("`{}`", overload.signature)).collect();
            overloads.retain(|overload| overload.signature.replace(' ', "") == keys.function.replace(' ', ""));
            if overloads.is_empty() {
                let error = at.error(format!("`{name}` has no such overload"));
                return Err(error.help(format!("there is {}", signatures.join(", and "))));
            }
        }
        Ok(overloads)
    }

    /// The path of a file that is about to be read.
    fn counted_file(&mut self, name: &At<String>) -> Result<PathBuf, Diagnostic> {
        let span = self.span(name);
        let path = self.read(&span, name, |path| Ok(path.to_owned()))?;
        self.budget.spend_on_file(&span, &path)?;
        Ok(path)
    }

    fn leeway(&self, key: Option<&At<ToleranceKey>>, otherwise: Leeway) -> Result<Leeway, Diagnostic> {
        key.map_or(Ok(otherwise), |key| Leeway::read(&self.span(key), key))
    }

    fn rows(&mut self, cases: Raw, leeway: Leeway) -> Result<Vec<Row>, Diagnostic> {
        if cases.get_ref().is_str() {
            let name: At<String> = typed(self.file, cases)?;
            return rows::from_csv(&SourceFile::read(&self.counted_file(&name)?)?, leeway);
        }
        let row = |(number, keys): (usize, toml::Spanned<RowKeys>)| {
            let leeway = self.leeway(keys.get_ref().tolerance.as_ref(), leeway)?;
            Ok(Row::new(self.file.span(keys.span()), number, keys.into_inner(), leeway))
        };
        (1..).zip(typed::<Vec<_>>(self.file, cases)?).map(row).collect()
    }

    /// The dispatch or draw, and its check.
    fn steps_of(&mut self, calls: Calls, binds: &[Bind], options: &Options) -> Result<[Step; 2], Diagnostic> {
        let Calls { span, function, callable, .. } = calls;
        calls.check_size()?;
        let caller = callable.caller(calls.rows.len(), calls.has_slopes(), options);
        let program = self.scene.add_program(span.with(Shaders::new(caller.source, caller.options)));
        let spacing = if caller.groups.is_some() { 1 } else { 2 };
        let arguments = self.add_grid(span, format!("arguments of {function}"), caller.arguments, 1)?;
        let results = self.add_grid(span, format!("results of {function}"), caller.results, spacing)?;
        let mut texels = calls.argument_texels();
        texels.resize(self.scene[arguments].level_texels(0) as usize * TEXEL.size(), 0);
        self.scene[arguments].value.levels.push(texels.into());

        let mut binds = binds.to_vec();
        for bind in &mut binds {
            let BindTarget::Name(path) = &bind.target else { continue };
            bind.optional |= callable.unread.iter().any(|name| path.split(['.', '[']).next() == Some(name));
        }
        binds.push(image_bind(span, Caller::ARGUMENTS, arguments));
        let work = match caller.groups {
            Some(Grid { columns, rows }) => {
                binds.push(image_bind(span, Caller::RESULTS, results));
                Step::Dispatch(Dispatch { program, binds, groups: [columns, rows, 1], indirect: None })
            }
            None => Step::Draw(Box::new(Draw { binds, ..self.covering_draw(span, program, results)? })),
        };
        let probe = CallProbe {
            plane: ImageRef::Declared(results).into(),
            spacing,
            first_row: if caller.groups.is_some() { 0 } else { caller.exact_row },
            function: function.into(),
            inputs: callable.inputs.clone(),
            outputs: callable.outputs.clone(),
            rows: calls.rows.into_iter().map(call_row).collect(),
        };
        Ok([work, Step::Check(Box::new(Check::Calls(Arc::new(probe))))])
    }

    fn add_grid(&mut self, span: &Span, name: String, grid: Grid, spacing: u32) -> Result<ImageId, Diagnostic> {
        let image = Image::new(name, TEXEL, [grid.columns * spacing, grid.rows * spacing]);
        self.budget.spend_on_image(span, &image, false)?;
        Ok(self.scene.add_image(span.with(image)))
    }

    /// One triangle over all of an image.
    fn covering_draw(&mut self, span: &Span, program: ProgramId, image: ImageId) -> Result<Draw, Diagnostic> {
        let Image { name, extent: [width, height, _], .. } = self.scene[image].value.clone();
        let colors = Colors::Located(vec![Attachment { location: Location(0), image, mip: 0, resolve: None }]);
        let framebuffer = Framebuffer { name, size: [width, height], colors, depth_stencil: None };
        let mut draw = Draw::new(program, self.scene.add_framebuffer(span.with(framebuffer)), 3);
        let corners = [-1.0, -1.0, 3.0, -1.0, -1.0, 3.0].into_iter().flat_map(f32::to_le_bytes).collect();
        let buffer = self.add_buffer(span, "corners", corners)?;
        let format = Format::new(vk::Format::R32G32_SFLOAT);
        let stride = format.size() as u32;
        draw.vertices.in_order.push(Stream {
            name: "corners".into(),
            buffer,
            format,
            offset: 0,
            stride,
            divisor: None,
        });
        Ok(draw)
    }
}

impl Calls<'_> {
    fn has_slopes(&self) -> bool {
        self.rows.iter().any(|(_, fitted)| fitted.slopes.iter().flatten().any(Option::is_some))
    }

    fn check_size(&self) -> Result<(), Diagnostic> {
        let Some((_, first)) = self.rows.first() else { return Ok(()) };
        if first.expected.is_empty() {
            return Err(self.span.error(format!("nothing comes out of `{}`", self.function)));
        }
        let widest = first.expected.len().max(first.arguments.len() * if self.has_slopes() { 3 } else { 1 });
        if widest.saturating_mul(self.rows.len()) > MAX_TABLE_SCALARS {
            let error = self.span.error(format!("the rows have more than the limit of {MAX_TABLE_SCALARS} numbers"));
            return Err(error.of_kind(ErrorKind::Limit));
        }
        Ok(())
    }

    fn argument_texels(&self) -> Vec<u8> {
        let lists = if self.has_slopes() { 3 } else { 1 };
        let mut texels = Vec::new();
        for (_, Fitted { arguments, slopes: [in_x, in_y], .. }) in &self.rows {
            for (index, leaf) in self.callable.inputs.iter().flat_map(|slot| &slot.leaves).enumerate() {
                for numbers in &[arguments, in_x, in_y][..lists] {
                    let texel = encode(leaf.scalar, bits(leaf.scalar, numbers[index].unwrap_or(Number::Int(0))));
                    texels.extend(texel.into_iter().flat_map(f32::to_le_bytes));
                }
            }
        }
        texels
    }
}

/// As [`encode`] takes them.
fn bits(scalar: Scalar, number: Number) -> u64 {
    match scalar {
        Scalar::F16 => number.cast(scalar).to_bits(Scalar::F32),
        _ if scalar.is_float() => number.to_bits(scalar),
        _ => number.to_int() as u64,
    }
}

fn image_bind(span: &Span, name: &str, image: ImageId) -> Bind {
    let view = TextureView::new(ImageRef::Declared(image), SamplerState::default());
    Bind::new(span, BindTarget::Name(name.into()), Value::Descriptors(vec![Descriptor::Texture(view)]))
}

fn call_row((row, fitted): (Row, Fitted)) -> CallRow {
    CallRow {
        span: row.span,
        title: row.title,
        arguments: fitted.arguments.into_iter().map(|number| number.unwrap_or(Number::Int(0))).collect(),
        expected: if row.discards { Vec::new() } else { fitted.expected },
        margin: row.leeway.margin,
        ulps: row.leeway.ulps,
    }
}
