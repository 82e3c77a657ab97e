//! Applies a step's binds to its program: packs uniform bytes, and sorts out descriptors and constants.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ash::vk;

use super::members::Part;
use super::names::{Holder, Names, Referent};
use crate::emitter::reflection::{Binding, Block, Dialect, Numeric, Reflection, Resource, Scalar, Set, Stage, Type};
use crate::emitter::source::{Span, Spanned};
use crate::emitter::{Diagnostic, Program};
use crate::scene::{Bind, BindTarget, Descriptor, MAX_RESOURCE_BYTES, Naming, Rules, Strictness, UnitKind, Value};
use crate::texel::Number;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Bytes packed from values that were bound by name.
#[derive(Default)]
pub(super) struct Packed {
    pub(super) bytes: Vec<u8>,
    /// The routes of the members that were set, each with the array indices at which. Empty means all.
    pub(super) set: BTreeMap<Vec<u32>, BTreeSet<Vec<u32>>>,
}

/// What was bound to one descriptor binding.
#[derive(Default)]
pub(super) struct Given<'a> {
    /// The descriptor type, where a script states one.
    pub(super) ty: Option<vk::DescriptorType>,
    pub(super) descriptors: BTreeMap<u32, Spanned<&'a Descriptor>>,
    pub(super) blocks: BTreeMap<u32, Packed>,
    /// The OpenGL unit that each element was set to.
    pub(super) units: BTreeMap<u32, u32>,
}

/// The outcome of a step's binds.
#[derive(Default)]
pub(super) struct Inputs<'a> {
    pub(super) bindings: BTreeMap<(Set, Binding), Given<'a>>,
    /// What each OpenGL unit holds; a texture unit may hold one of each shape, latest last.
    pub(super) units: HashMap<(UnitKind, u32), Vec<Spanned<&'a Descriptor>>>,
    pub(super) push_constants: Packed,
    pub(super) constants: BTreeMap<(Stage, u32), Vec<u8>>,
}

pub(super) struct Binder<'a, 'p> {
    pub(super) program: &'p Program,
    pub(super) names: &'p Names<'p>,
    pub(super) rules: Rules,
    pub(super) inputs: Inputs<'a>,
}

impl Packed {
    /// A block's zeros and initialisers.
    pub(super) fn initial(block: &Block) -> Self {
        let mut packed =
            Self { bytes: vec![0; u64::from(block.size).min(MAX_RESOURCE_BYTES) as usize], set: BTreeMap::new() };
        for (index, member) in block.members.iter().enumerate() {
            if let Some(values) = &member.initializer {
                let numbers: Vec<_> = values.iter().map(|&value| Number::Float(value)).collect();
                let part = Part::member(&block.members, index);
                packed.store(&part, &part.fields(numbers.len()), &numbers);
            }
        }
        packed
    }

    fn store(&mut self, part: &Part, fields: &[(Scalar, u64)], numbers: &[Number]) {
        for ((scalar, offset), number) in
            fields.iter().zip(numbers).filter(|((_, offset), _)| *offset < MAX_RESOURCE_BYTES)
        {
            number.write(*scalar, &mut self.bytes, *offset as usize);
        }
        self.set.entry(part.route.clone()).or_default().insert(part.indices.clone());
    }

    /// Bytes that are laid out already, and so set every member.
    fn whole(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), set: BTreeMap::from([(Vec::new(), BTreeSet::from([Vec::new()]))]) }
    }
}

impl<'a> Binder<'a, '_> {
    fn reflection(&self) -> &Reflection {
        &self.program.reflection
    }

    pub(super) fn apply(&mut self, bind: &'a Bind) -> Result<()> {
        let span = &bind.span;
        match (&bind.target, &bind.value) {
            (BindTarget::Name(path), _) => match self.names.find(span, path)? {
                Some(referents) => referents.into_iter().try_for_each(|referent| self.set(bind, path, referent))?,
                None if bind.optional => {}
                None => return Err(self.names.missing(span, path)),
            },
            (&BindTarget::Slot { set, binding, ty }, value) => {
                let declared = self
                    .reflection()
                    .resources
                    .iter()
                    .position(|resource| (resource.set, resource.binding) == (set, binding));
                match (value, declared) {
                    (_, None) if ty.is_none() && !bind.optional => {
                        return Err(span.error(format!("the program has nothing at set {set}, binding {binding}")));
                    }
                    (_, None) if ty.is_none() => {}
                    (Value::Descriptors(descriptors), _) => {
                        let given = Given {
                            ty,
                            descriptors: (0..).zip(descriptors.iter().map(|each| span.with(each))).collect(),
                            ..Given::default()
                        };
                        self.inputs.bindings.insert((set, binding), given);
                    }
                    (_, Some(index)) => {
                        self.set_resource(bind, &format!("set {set}, binding {binding}"), index, None)?
                    }
                    (_, None) => {
                        return Err(span.error("a binding that no shader declares takes a buffer, texture or sampler"));
                    }
                }
            }
            (&BindTarget::Unit(kind, unit), Value::Descriptors(descriptors)) => {
                self.inputs
                    .units
                    .entry((kind, unit))
                    .or_default()
                    .extend(descriptors.iter().map(|each| span.with(each)));
            }
            (BindTarget::PushConstants, Value::Bytes(bytes)) => {
                let size = self.reflection().push_constants.iter().map(|push| push.block.size as usize).max();
                match size {
                    _ if self.rules.strictness != Strictness::Strict => {}
                    None if !bind.optional => return Err(span.error("the program has no push constants")),
                    Some(size) if bytes.len() < size => {
                        let error = span.error(format!("the push constants take {size} bytes, not {}", bytes.len()));
                        return Err(error.help(format!("give more `data`, or add zeros with `bytes = {size}`")));
                    }
                    _ => {}
                }
                self.inputs.push_constants = Packed::whole(bytes);
            }
            (&BindTarget::Constant(stage, id), value) => {
                let declared = self.reflection().specialization_constants.iter().position(|known| known.id == id);
                match (declared, value) {
                    (None, _) if self.rules.strictness == Strictness::Strict && !bind.optional => {
                        return Err(span.error(format!("the program has no specialization constant with the id {id}")));
                    }
                    (_, Value::Bytes(bytes)) => drop(self.inputs.constants.insert((stage, id), bytes.clone())),
                    (Some(index), _) => self.set(bind, &format!("constant:{id}"), Referent::Constant(index))?,
                    (None, _) => {}
                }
            }
            _ => return Err(span.error("this kind of value cannot be bound here")),
        }
        Ok(())
    }

    /// Sets an input that OpenGL supplies by itself, if the program has it.
    pub(super) fn supply(&mut self, span: &Span, path: &str, value: f64) -> Result<()> {
        for referent in self.names.find(span, path).ok().flatten().into_iter().flatten() {
            if let Referent::Member(holder, part) = referent {
                self.set_member(span, path, holder, &part, &Value::Numbers(vec![Number::Float(value)]))?;
            }
        }
        Ok(())
    }

    fn set(&mut self, bind: &'a Bind, path: &str, referent: Referent) -> Result<()> {
        match referent {
            Referent::Member(holder, part) => self.set_member(&bind.span, path, holder, &part, &bind.value),
            Referent::Resource(index, element) => self.set_resource(bind, path, index, element),
            Referent::Constant(index) => {
                let constant = &self.program.reflection.specialization_constants[index];
                let mut bytes = Vec::new();
                match &bind.value {
                    Value::Numbers(numbers) if numbers.len() == 1 && numbers[0].fits(constant.scalar) => {
                        numbers[0].write(constant.scalar, &mut bytes, 0)
                    }
                    _ => {
                        return Err(bind.span.error(format!(
                            "the constant `{path}` takes one {}",
                            Numeric::vector(constant.scalar, 1)
                        )));
                    }
                }
                self.inputs
                    .constants
                    .extend(constant.stages.iter().map(|stage| ((*stage, constant.id), bytes.clone())));
                Ok(())
            }
        }
    }

    fn set_resource(&mut self, bind: &'a Bind, path: &str, index: usize, element: Option<u32>) -> Result<()> {
        let (resource, span) = (&self.program.reflection.resources[index], &bind.span);
        let (first, count) = element.map_or((0, resource.count()), |element| (element, 1));
        let given = self.inputs.bindings.entry((resource.set, resource.binding)).or_default();
        match (&bind.value, resource.kind.block()) {
            (Value::Descriptors(descriptors), _) if count == 0 || descriptors.len() == count as usize => {
                given.descriptors.extend((first..).zip(descriptors.iter().map(|each| span.with(each))));
            }
            (Value::Descriptors(descriptors), _) => {
                return Err(span.error(format!("`{path}` has {count} elements, and {} are given", descriptors.len())));
            }
            (Value::Numbers(units), None) if self.rules.naming == Naming::OpenGl => {
                given.units.extend((first..).zip(units.iter().map(|unit| unit.to_int() as u32)));
            }
            (Value::Bytes(bytes), Some(_)) => drop(given.blocks.insert(first, Packed::whole(bytes))),
            (Value::Numbers(numbers), Some(block)) if count == 1 => {
                let mut rest = numbers.as_slice();
                for member in 0..block.members.len() {
                    let part = Part::member(&block.members, member);
                    let length = if member + 1 == block.members.len() {
                        rest.len()
                    } else {
                        rest.len().min(part.components() as usize)
                    };
                    let (own, path) =
                        (Value::Numbers(rest[..length].to_vec()), format!("{path}.{}", block.members[member].name));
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
        let reflection = &self.program.reflection;
        let from_matrix: Vec<_>;
        let numbers = match (value, part.ty) {
            (Value::Numbers(numbers), _) => numbers,
            (Value::Matrix { gl, vulkan }, Type::Numeric(Numeric { rows, columns, .. })) if *columns > 1 => {
                let matrix = if reflection.dialect == Dialect::Gl { gl } else { vulkan };
                let columns = matrix.chunks(4).take(*columns as usize);
                from_matrix =
                    columns.flat_map(|column| &column[..*rows as usize]).map(|&value| Number::Float(value)).collect();
                &from_matrix
            }
            _ => return Err(span.error(format!("`{path}` is a {}, which takes numbers", part.ty))),
        };
        let (given, wanted) = (numbers.len() as u64, part.components());
        let fits = match part.ty {
            Type::Array { length: None, .. } => given.is_multiple_of(wanted),
            // OpenGL takes the name of an array for its first element, and piglit takes short lists.
            _ if self.rules.naming == Naming::OpenGl => given <= wanted,
            _ => given == wanted,
        };
        if !fits {
            return Err(span.error(format!("`{path}` is a {}, which takes {wanted} numbers, not {given}", part.ty)));
        }
        let fields = part.fields(numbers.len());
        for ((scalar, offset), number) in fields.iter().zip(numbers) {
            if self.rules.strictness == Strictness::Strict && !number.fits(*scalar) {
                return Err(span.error(format!("`{path}` is a {}, which cannot hold {number}", part.ty)));
            }
            if *offset >= MAX_RESOURCE_BYTES {
                return Err(span
                    .error(format!("`{path}` lies past the limit of {} MiB for a buffer", MAX_RESOURCE_BYTES >> 20)));
            }
        }
        let packed = match (holder, holder.block(reflection)) {
            (Holder::Resource(index, element), Some(block)) => {
                let Resource { set, binding, .. } = reflection.resources[index];
                self.inputs
                    .bindings
                    .entry((set, binding))
                    .or_default()
                    .blocks
                    .entry(element)
                    .or_insert_with(|| Packed::initial(block))
            }
            _ => &mut self.inputs.push_constants,
        };
        packed.store(part, &fields, numbers);
        Ok(())
    }
}
