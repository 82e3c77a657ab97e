//! Values for uniforms, push constants and specialization constants.

use std::collections::BTreeSet;

use super::Guesser;
use super::leaves::Leaf;
use super::matrices::{self, Factors};
use super::name::Name;
use super::numbers::{Choices, LISTED, is_resolution, spelt};
use crate::draft::code::{Hints, Input};
use crate::draft::text::key;
use crate::draft::{Knob, Scope};
use crate::emitter::reflection::{Binding, Block, Numeric, Reflection, Scalar, Set, SpecializationConstant};
use crate::emitter::spirv::{MembersUsed, transposes_matrices};
use crate::resolve::Supplied;

/// Where a block is bound; `None` for push constants.
pub(super) type Slot = Option<(Set, Binding)>;

/// A block whose members are set by name.
pub(super) struct Uniforms<'p> {
    pub block: &'p Block,
    pub slot: Slot,
    /// Which block of an array it is.
    pub element: u32,
    /// The dimensions of that array.
    pub dimensions: usize,
    /// What the paths of its members start with.
    pub prefix: Option<String>,
    /// What each stage refers to.
    pub uses: Vec<&'p MembersUsed>,
}

/// The factors that the matrices of a program are named for.
pub(super) fn factors_present(reflection: &Reflection) -> Factors {
    let of_resources = reflection.resources.iter().filter_map(|resource| resource.kind.block());
    let blocks = of_resources.chain(reflection.push_constants.iter().map(|push| &push.block));
    let matrices = blocks.flat_map(Leaf::all_of).filter(|leaf| leaf.ty.is_matrix());
    let names = matrices.map(|leaf| Name::new(&leaf.member.name)).filter(|name| !matrices::is_of_light(name));
    names.map(|name| Factors::named(&name)).fold(Factors::default(), Factors::or)
}

impl Guesser<'_> {
    /// A knob for each member and element that the code reads.
    pub(super) fn uniforms(&mut self, uniforms: &Uniforms) {
        let leaves = Leaf::all_of(uniforms.block);
        let mut elements = BTreeSet::new();
        for (at, leaf) in leaves.iter().enumerate() {
            for read in uniforms.uses.iter().flat_map(|used| used.indices(&leaf.route)) {
                let known = read.get(uniforms.dimensions..).unwrap_or_default();
                elements.extend(leaf.elements(known, LISTED).into_iter().map(|it| (leaf.offset(&it), at, it)));
            }
        }
        for (offset, at, indices) in elements {
            let leaf = &leaves[at];
            let path = uniforms.prefix.iter().cloned().chain([leaf.path(&indices)]).collect::<Vec<_>>().join(".");
            // Stages may each declare one block, under names of their own.
            if Supplied::at(&path).is_some() || !self.memory_set.insert((uniforms.slot, uniforms.element, offset)) {
                continue;
            }
            let hints = self.code.hints(&Input::Member(uniforms.slot, leaf.route.clone()));
            let choices = match self.address_in(leaf) {
                Some(buffer) => vec![format!("{{ address = {buffer} }}")],
                None if leaf.ty.is_matrix() && leaf.vectors.is_none() => {
                    // A scene already gives HLSL and Slang the matrix of `mul(M, v)`.
                    let is_foreign = self.program.modules.iter().any(|module| transposes_matrices(&module.spirv));
                    self.matrices.choices(&Name::new(&path), hints.is_transposed != is_foreign)
                }
                None => self.components(&path, leaf, &hints).iter().map(|it| spelt(leaf.ty.scalar, it)).collect(),
            };
            self.add_value(&path, choices, leaf.ty, &hints);
        }
    }

    /// The values of one element as numbers, a matrix column by column.
    pub(super) fn components(&mut self, path: &str, leaf: &Leaf, hints: &Hints) -> Choices {
        if leaf.ty.is_matrix() {
            let own_path = if leaf.vectors.is_some() { path.rsplit_once('.').map_or(path, |it| it.0) } else { path };
            let is_transposed = leaf.vectors.map_or(hints.is_transposed, |layout| layout.row_major);
            let tables = self.matrices.choices(&Name::new(own_path), is_transposed);
            return tables.iter().map(|table| matrices::components(table, leaf.ty, self.reflection.dialect)).collect();
        }
        let initial = leaf.member.initializer.iter().filter(|values| {
            values.len() == leaf.ty.rows as usize
                && values.iter().all(|value| value.is_finite() && ![0.0, 1.0].contains(value))
        });
        initial.cloned().chain(self.numbers.choices(&Name::new(path), leaf.ty, hints)).collect()
    }

    /// It keeps its default, unless another value shows more.
    pub(super) fn constant(&mut self, constant: &SpecializationConstant) {
        let hints = self.code.hints(&Input::Constant(constant.id));
        let others = match hints.default {
            _ if constant.scalar == Scalar::Bool => vec![1.0, 0.0],
            Some(default) if constant.scalar.is_float() => vec![default + 0.4],
            Some(0.0) if hints.is_bound => vec![3.0],
            _ if hints.is_bound => Vec::new(),
            _ if hints.lacks_default => hints.thresholds.clone(),
            _ => hints.thresholds.iter().flat_map(|case| [*case, case + 1.0]).collect(),
        };
        let others = others.into_iter().filter(|value| Some(*value) != hints.default);
        let choices = [String::new()].into_iter().chain(others.map(|value| spelt(constant.scalar, &[value])));
        let path = if constant.name.is_empty() { format!("constant:{}", constant.id) } else { constant.name.clone() };
        self.add_value(&path, choices.collect(), Numeric::vector(constant.scalar, 1), &hints);
    }

    fn add_value(&mut self, path: &str, choices: Vec<String>, ty: Numeric, hints: &Hints) {
        let is_switch = ty.scalar == Scalar::Bool || !hints.thresholds.is_empty() || hints.indexes.is_some();
        let knob = Knob::new(Scope::Draw, format!("bind.{}", key(path)), choices).setting(path);
        self.add(Knob { note: ty.to_string(), is_switch, is_settled: is_resolution(&Name::new(path), hints), ..knob });
    }
}
