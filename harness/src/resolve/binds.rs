//! Sorts a step's binds by what they set in its program, and holds each value to its type.

use std::collections::{BTreeMap, HashMap};

use ash::vk;

use super::members::Part;
use super::names::{Holder, Names, Referent};
use super::{Assigned, Assignment, MovingCell, Values, serving};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Binding, Dialect, Numeric, Resource, ResourceKind, Scalar, Set, Stage, Type};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{
    Address, Bind, BindTarget, Descriptor, MAX_RESOURCE_BYTES, Naming, SamplerState, Scene, Strictness, UnitKind, Value,
};
use crate::texel::Number;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The bytes of specialization constants, by stage and id.
pub(super) type Constants = BTreeMap<(Stage, u32), Vec<u8>>;

/// What was bound to one descriptor binding, by element.
#[derive(Default)]
pub(super) struct Given<'a> {
    /// The descriptor type, where a script states one.
    pub ty: Option<vk::DescriptorType>,
    pub descriptors: BTreeMap<u32, Spanned<&'a Descriptor>>,
    /// The samplers of a binding that a texture shares.
    pub samplers: BTreeMap<u32, SamplerState>,
    pub blocks: BTreeMap<u32, Values<'a>>,
    /// The OpenGL unit that each was set to.
    pub units: BTreeMap<u32, u32>,
}

/// The outcome of a step's binds.
#[derive(Default)]
pub(super) struct Bound<'a> {
    pub bindings: BTreeMap<(Set, Binding), Given<'a>>,
    /// What each OpenGL unit holds; a texture unit may hold one of each shape, latest last.
    pub units: HashMap<(UnitKind, u32), Vec<Spanned<&'a Descriptor>>>,
    pub push_constants: Values<'a>,
    pub constants: Constants,
}

/// Applies binds in order.
pub(super) fn apply<'a>(scene: &Scene, names: &Names, binds: impl IntoIterator<Item = &'a Bind>) -> Result<Bound<'a>> {
    let mut binder = Binder { scene, names, bound: Bound::default() };
    binds.into_iter().try_for_each(|bind| binder.apply(bind))?;
    Ok(binder.bound)
}

struct Binder<'a, 'p> {
    scene: &'p Scene,
    names: &'p Names,
    bound: Bound<'a>,
}

impl<'a> Binder<'a, '_> {
    fn is_strict(&self) -> bool {
        self.scene.rules.strictness == Strictness::Strict
    }

    fn apply(&mut self, bind: &'a Bind) -> Result<()> {
        let span = &bind.span;
        // It has been shown to serve another draw, or another case.
        if self.is_strict() && !bind.optional && !serving::serves(bind, self.names) {
            return Ok(());
        }
        match (&bind.target, &bind.value) {
            (BindTarget::Name(path), _) => {
                let referents = self.names.find(span, path)?;
                if referents.is_empty() && !bind.optional {
                    return Err(self.names.missing(span, path));
                }
                referents.into_iter().try_for_each(|referent| match referent {
                    Referent::Member(holder, part) => self.set_member(span, path, holder, &part, &bind.value),
                    Referent::Resource(index, element) => self.set_resource(bind, path, index, element),
                    Referent::Constant(index) => self.set_constant(bind, path, index),
                })
            }
            (&BindTarget::Slot { set, binding, ty }, _) => self.set_slot(bind, set, binding, ty),
            (&BindTarget::Unit(kind, unit), Value::Descriptors(descriptors)) => {
                self.bound
                    .units
                    .entry((kind, unit))
                    .or_default()
                    .extend(descriptors.iter().map(|each| span.with(each)));
                Ok(())
            }
            (BindTarget::PushConstants, Value::Bytes(bytes)) => self.set_push_constants(bind, bytes),
            (&BindTarget::PushAddress(offset), Value::Addresses(addresses)) => {
                self.bound.push_constants.addresses.extend(addresses.first().map(|&address| (offset, address)));
                Ok(())
            }
            (&BindTarget::Constant(stage, id), _) => self.set_numbered_constant(bind, stage, id),
            _ => Err(span.error("this kind of value cannot be bound here")),
        }
    }

    fn set_slot(&mut self, bind: &'a Bind, set: Set, binding: Binding, ty: Option<vk::DescriptorType>) -> Result<()> {
        let span = &bind.span;
        let resources = &self.names.reflection().resources;
        let declared = resources.iter().position(|resource| (resource.set, resource.binding) == (set, binding));
        match (&bind.value, declared) {
            (_, None) if ty.is_none() && bind.optional => Ok(()),
            (_, None) if ty.is_none() => {
                Err(span.error(format!("the program has nothing at set {set}, binding {binding}")))
            }
            (Value::Descriptors(descriptors), _) => {
                let descriptors = (0..).zip(descriptors.iter().map(|each| span.with(each))).collect();
                self.bound.bindings.insert((set, binding), Given { ty, descriptors, ..Given::default() });
                Ok(())
            }
            (_, Some(index)) => self.set_resource(bind, &format!("set {set}, binding {binding}"), index, None),
            (_, None) => Err(span.error("a binding that no shader declares takes a buffer, texture or sampler")),
        }
    }

    fn set_push_constants(&mut self, bind: &Bind, bytes: &'a [u8]) -> Result<()> {
        match self.names.reflection().push_constants.iter().map(|push| push.block.size as usize).max() {
            _ if !self.is_strict() => {}
            Some(size) if bytes.len() < size => {
                let error = bind.span.error(format!("the push constants take {size} bytes, not {}", bytes.len()));
                return Err(error.help(format!("give more `data`, or add zeros with `bytes = {size}`")));
            }
            _ => {}
        }
        self.bound.push_constants = Values { bytes: Some(bytes), ..Values::default() };
        Ok(())
    }

    fn set_numbered_constant(&mut self, bind: &Bind, stage: Stage, id: u32) -> Result<()> {
        let declared = self.names.reflection().specialization_constants.iter().position(|known| known.id == id);
        match (declared, &bind.value) {
            (_, Value::Bytes(bytes)) => _ = self.bound.constants.insert((stage, id), bytes.clone()),
            (Some(index), _) => self.set_constant(bind, &format!("constant:{id}"), index)?,
            (None, _) => {}
        }
        Ok(())
    }

    fn set_constant(&mut self, bind: &Bind, path: &str, index: usize) -> Result<()> {
        let constant = &self.names.reflection().specialization_constants[index];
        let mut bytes = Vec::new();
        match &bind.value {
            Value::Numbers(numbers) if numbers.len() == 1 && numbers[0].fits(constant.scalar) => {
                numbers[0].write(constant.scalar, &mut bytes, 0);
            }
            _ => {
                let ty = Numeric::vector(constant.scalar, 1);
                return Err(bind.span.error(format!("the constant `{path}` takes one {ty}")));
            }
        }
        self.bound.constants.extend(constant.stages.iter().map(|stage| ((*stage, constant.id), bytes.clone())));
        Ok(())
    }

    fn set_resource(&mut self, bind: &'a Bind, path: &str, index: usize, element: Option<u32>) -> Result<()> {
        let span = &bind.span;
        let resources = &self.names.reflection().resources;
        let resource = &resources[index];
        let (first, count) = element.map_or((0, resource.count()), |element| (element, 1));
        let is_texture_here = |other: &Resource| {
            (other.set, other.binding) == (resource.set, resource.binding) && other.used && other.kind.image().is_some()
        };
        let shares_with_texture = resource.kind == ResourceKind::Sampler && resources.iter().any(is_texture_here);
        let given = self.bound.bindings.entry((resource.set, resource.binding)).or_default();
        match (&bind.value, resource.kind.block()) {
            (Value::Descriptors(descriptors), _) if takes_list(count, descriptors.len()) => {
                for (element, descriptor) in (first..=u32::MAX).zip(descriptors) {
                    match descriptor {
                        Descriptor::Sampler(state) if shares_with_texture => _ = given.samplers.insert(element, *state),
                        _ => _ = given.descriptors.insert(element, span.with(descriptor)),
                    }
                }
            }
            (Value::Descriptors(descriptors), _) => {
                let error = span.error(format!("`{path}` has {count} elements, and {} are given", descriptors.len()));
                let is_short = descriptors.len() < count as usize;
                return Err(if is_short {
                    error.help(format!("to set some, name each: `\"{path}[0]\"`"))
                } else {
                    error
                });
            }
            (Value::Numbers(units), None) if self.scene.rules.naming == Naming::OpenGl => {
                given.units.extend((first..=u32::MAX).zip(units.iter().map(|unit| unit.to_int() as u32)));
            }
            (Value::Bytes(bytes), Some(_)) => {
                given.blocks.insert(first, Values { bytes: Some(bytes), ..Values::default() });
            }
            (Value::Numbers(numbers), Some(block)) if count == 1 => {
                let mut rest = numbers.as_slice();
                for member in 0..block.members.len() {
                    let part = Part::member(&block.members, member);
                    let is_last = member + 1 == block.members.len();
                    let length = if is_last { rest.len() } else { rest.len().min(part.components() as usize) };
                    let own = Value::Numbers(rest[..length].to_vec());
                    let path = format!("{path}.{}", part.member.name);
                    self.set_member(span, &path, Holder::Resource(index, first), &part, &own)?;
                    rest = &rest[length..];
                }
            }
            _ => {
                return Err(span.error(format!("`{path}` is a {}, which cannot take this value", resource.kind.noun())));
            }
        }
        Ok(())
    }

    fn set_member(&mut self, span: &Span, path: &str, holder: Holder, part: &Part, value: &Value) -> Result<()> {
        let reflection = self.names.reflection();
        let value = match (value, part.ty) {
            (Value::Numbers(numbers), _) => Assigned::Numbers(numbers.clone()),
            (Value::Advancing { from, step }, _) if from.len() == step.len() => {
                Assigned::Advancing { from: from.clone(), step: step.clone() }
            }
            (Value::Addresses(addresses), _) => Assigned::Addresses(addresses.clone()),
            (Value::Matrix { gl, vulkan }, Type::Numeric(ty)) if ty.is_matrix() => {
                let matrix = if reflection.dialect == Dialect::Gl { gl } else { vulkan };
                Assigned::Numbers(
                    upper_left(*ty, self.names.is_transposed(holder))
                        .map(|index| Number::Float(matrix[index]))
                        .collect(),
                )
            }
            (Value::Moving(motion), Type::Numeric(ty)) if ty.is_matrix() => {
                let cell = |index| MovingCell { motion: motion.clone(), dialect: reflection.dialect, index };
                Assigned::Moving(upper_left(*ty, self.names.is_transposed(holder)).map(cell).collect())
            }
            _ => return Err(span.error(format!("`{path}` is a {}, which takes numbers", part.ty))),
        };
        match &value {
            Assigned::Numbers(numbers) => self.check_numbers(span, path, part, numbers)?,
            Assigned::Advancing { .. } | Assigned::Moving(_) => {
                // Both ends fit, and so does each value between them if the second does.
                for frame in [0, 1, self.scene.frames - 1].into_iter().filter(|frame| *frame < self.scene.frames) {
                    self.check_numbers(span, path, part, &value.numbers(frame))?;
                }
            }
            Assigned::Addresses(addresses) => self.check_addresses(span, path, part, addresses)?,
        }
        let (index, values) = match holder {
            Holder::Resource(index, element) => {
                let Resource { set, binding, .. } = reflection.resources[index];
                (index, self.bound.bindings.entry((set, binding)).or_default().blocks.entry(element).or_default())
            }
            Holder::Push(index) => (index, &mut self.bound.push_constants),
        };
        values.assignments.push(Assignment { holder: index, position: part.position.clone(), value });
        Ok(())
    }

    fn check_count(&self, span: &Span, path: &str, part: &Part, given: u64) -> Result<()> {
        let wanted = part.components();
        let fits = match part.ty {
            Type::Array { length: None, .. } => given.is_multiple_of(wanted),
            // OpenGL takes the name of an array for its first element, and piglit takes short lists.
            _ if self.scene.rules.naming == Naming::OpenGl => given <= wanted,
            _ => given == wanted,
        };
        if !fits {
            return Err(span.error(format!("`{path}` is a {}, which takes {wanted} numbers, not {given}", part.ty)));
        }
        Ok(())
    }

    fn check_numbers(&self, span: &Span, path: &str, part: &Part, numbers: &[Number]) -> Result<()> {
        if self.is_strict()
            && let Some(pointer) = part.leaves().into_iter().find(|leaf| leaf.member.pointee.is_some())
        {
            let error = span.error(format!("`{}` is a buffer reference, which cannot take a number", pointer.path));
            return Err(error.help("write { address = \"NAME\" } for a `[buffer.NAME]`"));
        }
        self.check_count(span, path, part, numbers.len() as u64)?;
        for ((scalar, offset), number) in part.fields(numbers.len()).into_iter().zip(numbers) {
            if self.is_strict() && !number.fits(scalar) {
                return Err(span.error(format!("`{path}` is a {}, which cannot hold {number}", part.ty)));
            }
            check_offset(span, path, offset)?;
        }
        Ok(())
    }

    fn check_addresses(&self, span: &Span, path: &str, part: &Part, addresses: &[Option<Address>]) -> Result<()> {
        let components = match part.ty.innermost() {
            Type::Numeric(ty) if [Numeric::vector(Scalar::U64, 1), Numeric::vector(Scalar::U32, 2)].contains(ty) => {
                u64::from(ty.rows)
            }
            _ => {
                let error = span.error(format!("`{path}` is a {}, which cannot hold an address", part.ty));
                return Err(error.help("an address goes in a buffer reference, a uint64_t or a uvec2"));
            }
        };
        let wanted = part.components() / components;
        if addresses.len() as u64 != wanted && !matches!(part.ty, Type::Array { length: None, .. }) {
            return Err(span.error(format!("`{path}` takes {wanted} addresses, not {}", addresses.len())));
        }
        part.uniforms(addresses.len()).iter().try_for_each(|each| check_offset(span, path, each.offset))
    }
}

/// Whether an array of so many descriptors, or of any number if that is 0, takes a list of this length.
fn takes_list(count: u32, length: usize) -> bool {
    // A list that falls short of a small array is more likely a slip than a bindless table.
    const LONGEST_WHOLE: u32 = 16;
    count == 0 || length == count as usize || (count > LONGEST_WHOLE && length < count as usize)
}

/// The cells of a 4x4 matrix that a smaller one takes, by column.
fn upper_left(Numeric { rows, columns, .. }: Numeric, is_transposed: bool) -> impl Iterator<Item = usize> {
    let cell = move |column: u32, row: u32| if is_transposed { 4 * row + column } else { 4 * column + row };
    (0..columns.min(4)).flat_map(move |column| (0..rows.min(4)).map(move |row| cell(column, row) as usize))
}

fn check_offset(span: &Span, path: &str, offset: u64) -> Result<()> {
    if offset >= MAX_RESOURCE_BYTES {
        let limit = MAX_RESOURCE_BYTES >> 20;
        return Err(span.error(format!("`{path}` lies past the limit of {limit} MiB for a buffer")));
    }
    Ok(())
}
