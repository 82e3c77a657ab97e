//! The current values of a piglit test's uniforms, OpenGL's built-in ones included.

use std::collections::{BTreeMap, HashMap};

use glam::DMat4;

use super::{lighting, unknown};
use crate::emitter::reflection::Numeric;
use crate::emitter::source::Span;
use crate::formats::script::{Result, Words};
use crate::scene::{Bind, BindTarget, Value};
use crate::texel::Number;

#[derive(Default)]
pub(super) struct Uniforms {
    /// In the order of their last assignment, since `a` and `a[0]` are one uniform.
    binds: BTreeMap<usize, Bind>,
    order: HashMap<String, usize>,
    ignore_missing: bool,
    /// The element of a block array that `Block.member` stands for.
    pub block_index: u32,
}

impl Uniforms {
    pub fn new(ignore_missing: bool) -> Self {
        Self { ignore_missing, ..Self::default() }
    }

    pub fn binds(&self) -> impl Iterator<Item = Bind> {
        self.binds.values().cloned()
    }

    fn assign(&mut self, name: String, numbers: Vec<Number>, optional: bool, span: &Span) {
        let turn = self.binds.last_key_value().map_or(0, |(turn, _)| turn + 1);
        if let Some(earlier) = self.order.insert(name.clone(), turn) {
            self.binds.remove(&earlier);
        }
        self.binds.insert(turn, Bind { optional, ..Bind::new(span, BindTarget::Name(name), Value::Numbers(numbers)) });
    }

    fn assign_built_in(&mut self, name: String, values: &[f64], span: &Span) {
        self.assign(name, values.iter().copied().map(Number::Float).collect(), true, span);
    }

    /// Gives OpenGL's first values to the lights and materials among `names`.
    pub fn set_default_lighting<'n>(&mut self, names: impl IntoIterator<Item = &'n str>, span: &Span) {
        for (path, values) in names.into_iter().flat_map(lighting::defaults) {
            self.assign_built_in(path, values, span);
        }
    }

    /// Takes the rest of `uniform`.
    pub fn set(&mut self, words: &mut Words) -> Result<()> {
        let Some(ty) = Numeric::from_glsl(words.word("a type")?) else { return unknown(words) };
        let name = words.word("the name of a uniform")?;
        let name = match name.split_once('.') {
            Some((block, member)) if self.block_index > 0 && !block.ends_with(']') => {
                format!("{block}[{}].{member}", self.block_index)
            }
            _ => name.into(),
        };
        let mut numbers = Vec::new();
        while numbers.is_empty() || (numbers.len() < ty.components() as usize && words.peek().is_some()) {
            numbers.push(Number::from_bits(ty.scalar, words.bits(ty.scalar)?));
        }
        self.assign(name, numbers, self.ignore_missing, &words.statement());
        Ok(())
    }

    pub fn clip_plane(&mut self, words: &mut Words) -> Result<()> {
        let index = words.integer::<u8>()?;
        if index >= 8 {
            return words.fail("there are 8 clip planes");
        }
        let equation: [f32; 4] = words.several(Words::float)?;
        self.assign_built_in(format!("gl_ClipPlane[{index}]"), &equation.map(f64::from), &words.statement());
        Ok(())
    }

    pub fn ortho(&mut self, words: &mut Words, [width, height]: [u32; 2]) -> Result<()> {
        let edges =
            if words.at_number() { words.several(Words::float)? } else { [0.0, width as f32, 0.0, height as f32] };
        let [left, right, bottom, top] = edges.map(f64::from);
        self.project(DMat4::orthographic_rh_gl(left, right, bottom, top, -1.0, 1.0), &words.statement());
        Ok(())
    }

    pub fn frustum(&mut self, words: &mut Words) -> Result<()> {
        let [left, right, bottom, top, near, far] = words.several(Words::float)?.map(f64::from);
        self.project(DMat4::frustum_rh_gl(left, right, bottom, top, near, far), &words.statement());
        Ok(())
    }

    /// No command moves the model-view matrix from the identity.
    fn project(&mut self, matrix: DMat4, span: &Span) {
        let inverse = matrix.inverse();
        let forms = [
            ("", matrix),
            ("Inverse", inverse),
            ("Transpose", matrix.transpose()),
            ("InverseTranspose", inverse.transpose()),
        ];
        for (form, value) in forms {
            for name in ["Projection", "ModelViewProjection"] {
                self.assign_built_in(format!("gl_{name}Matrix{form}"), &value.to_cols_array(), span);
            }
        }
    }
}
