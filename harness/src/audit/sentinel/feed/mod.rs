//! Gives everything that the reflection claims a value of its own, as a scene would: by name.
//!
//! Knows nothing of the SPIR-V. Names are replaced by unique ones, so that stripped and
//! clashing ones can be bound too; every number stays as claimed.

mod blocks;
mod images;
mod structures;

use std::collections::{BTreeMap, HashMap, HashSet};

pub(super) use images::{format_of, scale_of};

use super::lineup::{Role, stand_in};
use super::values::{MAX_BOOLS, Sent, Values, slot_name, widened};
use crate::audit::leaf::RUN_TIME_ELEMENTS;
use crate::audit::subject::{Entry, Side, Subject};
use crate::emitter::Reflection;
use crate::emitter::reflection::{
    Binding, Block, Conventions, Dialect, ImageType, Member, Numeric, PushConstants, Resource, ResourceKind, Scalar,
    Set, Stage, StageInterface, Type, Variable,
};
use crate::emitter::source::{SourceFile, Span};
use crate::resolve::slots;
use crate::scene::{
    Address, Bind, BindTarget, Buffer, BufferId, Descriptor, FramebufferId, ImageId, Input, Scene, Step, Stream, Style,
    Value, Vertices,
};
use crate::texel::{Format, Number};

/// Where a value was put, by indices into what the reflection claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Spot {
    Member { entry: usize, memory: Memory, offset: u64 },
    Descriptor { entry: usize, element: u32 },
    Attribute { variable: usize, slot: usize, component: u32 },
    Constant(usize),
}

/// The place of a block's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Memory {
    /// Its set and binding, or `None` for push constants, and its element.
    Block(Option<(Set, Binding)>, u32),
    /// A buffer that a pointer leads to.
    Pointed(BufferId),
}

/// A further draw, in which one bool is true.
pub(super) struct Round {
    pub name: String,
    pub bind: Bind,
}

pub(super) struct Feed {
    /// The claimed reflection with unique names, and with the stages of the pipeline that is fed.
    pub reflection: Reflection,
    /// Holds the buffers and images, and the steps that fill them.
    pub scene: Scene,
    pub span: Span,
    pub binds: Vec<Bind>,
    pub rounds: Vec<Round>,
    pub vertices: Vertices,
    pub sent: HashMap<Spot, Sent>,
    pub values: Values,
    /// The entry whose kind of descriptor each binding has.
    pub bound: BTreeMap<(Set, Binding), usize>,
    /// The entries that need another kind of descriptor than their binding has in this turn.
    pub waiting: HashSet<usize>,
    /// The turns that it takes to give each entry that is in use its kind.
    pub turns: usize,
    pub sizes: HashMap<Memory, u64>,
    /// The buffer whose address has been put at each offset.
    pub pointed: HashMap<(Memory, u64), BufferId>,
    /// The input attachments, with what clears each. They are to take the size of the probe's picture.
    pub attachments: Vec<(ImageId, FramebufferId)>,
    /// Each byte that has been set, with its entry: blocks that share a binding share their values.
    bytes: HashMap<(Memory, u64), (usize, u8)>,
    /// The levels of the texture that tells samplers apart.
    sampler_values: Vec<Number>,
}

pub(super) fn count_of(resource: &Resource) -> u32 {
    if resource.count() == 0 { RUN_TIME_ELEMENTS } else { resource.count() }
}

/// The image that a resource needs. Whether it is compared is up to the instruction that reads it.
pub(super) fn image_of(resource: &Resource) -> Option<ImageType> {
    resource.kind.image().map(|image| ImageType { shadow: false, ..image.clone() })
}

/// Whether one descriptor can be read through both.
fn is_one_kind(a: &Entry, b: &Entry) -> bool {
    a.noun() == b.noun() && image_of(&a.resource) == image_of(&b.resource)
}

fn interface(subject: &Subject, role: &Role) -> StageInterface {
    let renamed = |side: fn(Stage) -> Side| {
        let claimed = role.module.map_or(&[][..], |(_, stage)| side(stage).variables(subject.claim()));
        let rename = |(index, variable): (usize, &Variable)| Variable { name: format!("v{index}"), ..variable.clone() };
        claimed.iter().enumerate().map(rename).collect()
    };
    let inputs = renamed(Side::In);
    let outputs = renamed(Side::Out);
    StageInterface { stage: role.stage, entry_point: "main".into(), inputs, outputs, work_group: None }
}

impl Feed {
    /// Feeds a pipeline of these stages. Where a binding is read as several kinds, `turn` picks one.
    pub fn new(subject: &Subject, roles: &[Role], turn: usize) -> Self {
        let reflection = Reflection {
            dialect: Dialect::Vulkan,
            conventions: Conventions::VULKAN,
            render_modes: Vec::new(),
            stages: roles.iter().map(|role| interface(subject, role)).collect(),
            resources: Vec::new(),
            push_constants: Vec::new(),
            ..subject.claim().clone()
        };
        let mut feed = Self {
            reflection,
            // Its defaults stand in for the elements of arrays that get no value.
            scene: Scene::new(Style::GlScript),
            span: SourceFile::new(&subject.name, "").whole(),
            binds: Vec::new(),
            rounds: Vec::new(),
            vertices: Vertices::default(),
            sent: HashMap::new(),
            values: Values::new(),
            bound: BTreeMap::new(),
            waiting: HashSet::new(),
            turns: 1,
            sizes: HashMap::new(),
            pointed: HashMap::new(),
            attachments: Vec::new(),
            bytes: HashMap::new(),
            sampler_values: Vec::new(),
        };
        feed.scene.requirements = subject.requirements.iter().map(|own| feed.span.with(own.clone())).collect();
        let mut order: Vec<_> = (0..subject.claimed.len()).collect();
        order.sort_by_key(|&index| !subject.claimed[index].resource.used);
        let mut sharers: HashMap<_, Vec<usize>> = HashMap::new();
        for &index in &order {
            sharers.entry(subject.claimed[index].at).or_default().push(index);
        }
        for index in order {
            match (subject.claimed[index].at, sharers.remove(&subject.claimed[index].at)) {
                (Some(at), Some(sharers)) => feed.binding(subject, at, &sharers, turn),
                (Some(_), None) => {}
                (None, _) => feed.push_constants(index, &subject.claimed[index]),
            }
        }
        feed.attributes(subject);
        // A claim may list stages that the device lacks.
        let resources = feed.reflection.resources.iter_mut().map(|own| &mut own.stages);
        for stages in resources.chain(feed.reflection.push_constants.iter_mut().map(|own| &mut own.stages)) {
            if stages.iter().any(|stage| subject.has(*stage)) {
                stages.retain(|stage| subject.has(*stage));
            }
        }
        feed
    }

    /// Makes it that of a probe, whose stages stand in for others and whose constants can take any value.
    pub fn for_probe(mut self) -> Self {
        for index in 0..self.reflection.specialization_constants.len() {
            self.constant(index);
        }
        let reflection = &mut self.reflection;
        let lists = (reflection.resources.iter_mut().map(|own| &mut own.stages))
            .chain(reflection.push_constants.iter_mut().map(|own| &mut own.stages))
            .chain(reflection.specialization_constants.iter_mut().map(|own| &mut own.stages));
        for stage in lists.flatten() {
            *stage = stand_in(*stage);
        }
        for output in reflection.stages.iter_mut().flat_map(|stage| &mut stage.outputs) {
            output.used = true;
        }
        self
    }

    pub fn bind(&mut self, name: String, value: Value) {
        self.binds.push(Bind::new(&self.span, BindTarget::Name(name), value));
    }

    pub fn step(&mut self, step: Step) {
        self.scene.steps.push(self.span.with(step));
    }

    /// Adds a round in which `target` has these numbers, unless there are too many.
    fn add_round(&mut self, name: String, target: String, numbers: Vec<Number>) -> Option<Sent> {
        if self.rounds.len() == MAX_BOOLS {
            return None;
        }
        let bind = Bind::new(&self.span, BindTarget::Name(target), Value::Numbers(numbers));
        self.rounds.push(Round { name, bind });
        Some(Sent::TrueIn(self.rounds.len()))
    }

    /// Feeds the entries on one binding, of which those in use come first.
    fn binding(&mut self, subject: &Subject, at: (Set, Binding), sharers: &[usize], turn: usize) {
        let entries = &subject.claimed;
        let mut kinds = vec![sharers[0]];
        for &index in sharers.iter().filter(|&&index| entries[index].resource.used) {
            if !kinds.iter().any(|&kind| is_one_kind(&entries[kind], &entries[index])) {
                kinds.push(index);
            }
        }
        self.turns = self.turns.max(kinds.len());
        let first = kinds[turn % kinds.len()];
        let (alike, others): (Vec<usize>, Vec<_>) =
            sharers.iter().partition(|&&index| is_one_kind(&entries[first], &entries[index]));
        self.waiting.extend(&others);
        let declared = subject.declared.iter().find(|declared| declared.claimed == Some(first));
        let own_index = declared.and_then(|declared| declared.entry.resource.input_attachment_index);
        let input_attachment_index = entries[first].resource.input_attachment_index.or(own_index);
        // These need a feature or a pass that the stages at hand may have no use for.
        let is_special = match entries[first].resource.kind {
            ResourceKind::InputAttachment(_) => self.reflection.stage(Stage::Fragment).is_none() || own_index.is_none(),
            ResourceKind::AccelerationStructure => declared.is_none(),
            _ => false,
        };
        if is_special {
            return;
        }
        self.bound.insert(at, first);

        let renamed = |index: usize, count: u32| {
            let own = &entries[index].resource;
            let array = if own.array.is_empty() && count == 1 { Vec::new() } else { vec![count] };
            let unnamed = Resource::new(format!("r{index}"), own.set, own.binding, own.kind.clone());
            Resource { array, stages: own.stages.clone(), used: true, input_attachment_index, ..unnamed }
        };
        let start = self.reflection.resources.len();
        if entries[first].resource.kind.block().is_some() {
            for index in alike {
                let mut resource = renamed(index, count_of(&entries[index].resource));
                self.block(index, &entries[index], &mut resource);
                self.reflection.resources.push(resource);
            }
        } else {
            let count = alike.iter().map(|&index| count_of(&entries[index].resource)).max().unwrap_or(1);
            let mut resource = renamed(first, count);
            resource.stages = alike.iter().flat_map(|&index| entries[index].resource.stages.clone()).collect();
            self.descriptors(entries, &alike, &mut resource);
            self.reflection.resources.push(resource);
        }
        // The layout is the same in every turn.
        let same_type =
            others.into_iter().map(|index| &entries[index]).filter(|own| own.noun() == entries[first].noun());
        self.reflection.resources[start].stages.extend(same_type.flat_map(|own| &own.resource.stages));
    }

    fn push_constants(&mut self, index: usize, entry: &Entry) {
        let mut resource = Resource { name: format!("r{index}"), ..entry.resource.clone() };
        self.block(index, entry, &mut resource);
        if let Resource { name, stages, kind: ResourceKind::UniformBuffer(block), .. } = resource {
            self.reflection.push_constants.push(PushConstants { name, instance: None, stages, block });
        }
    }

    /// Adds a resource of the probe's own, at the first binding of set 0 that neither side uses.
    pub fn add_resource(&mut self, subject: &Subject, stage: Stage, kind: ResourceKind, held: Descriptor) -> Resource {
        let resource = self.free_resource(subject, stage, kind);
        self.bind(resource.name.clone(), Value::Descriptors(vec![held]));
        resource
    }

    /// Gives a program that makes pointers of numbers an address, without which it is not planned.
    pub fn add_address(&mut self, subject: &Subject, stage: Stage) {
        let address = Member::new("address", Type::Numeric(Numeric::vector(Scalar::U64, 1)));
        let kind = ResourceKind::UniformBuffer(Block { size: 8, members: vec![address] });
        let resource = self.free_resource(subject, stage, kind);
        let buffer = self.scene.add_buffer(self.span.with(Buffer::new("pointee", vec![0; 4])));
        self.bind(format!("{}.address", resource.name), Value::Addresses(vec![Some(Address { buffer, offset: 0 })]));
    }

    fn free_resource(&mut self, subject: &Subject, stage: Stage, kind: ResourceKind) -> Resource {
        let declared = subject.declared.iter().map(|declared| &declared.entry.resource);
        let taken: HashSet<_> = declared.chain(&self.reflection.resources).map(|own| (own.set, own.binding)).collect();
        let binding = (0..).map(Binding).find(|&binding| !taken.contains(&(Set(0), binding))).unwrap_or(Binding(0));
        let unused = Resource::new(format!("added{binding}"), Set(0), binding, kind);
        let resource = Resource { stages: vec![stage], used: true, ..unused };
        self.reflection.resources.push(resource.clone());
        resource
    }

    /// Constants that share an id and a type are one constant, under the name of the first.
    fn constant(&mut self, index: usize) {
        let constants = &mut self.reflection.specialization_constants;
        let own = constants[index].clone();
        let first = constants.iter().position(|other| other.id == own.id && other.scalar == own.scalar);
        let first = first.unwrap_or(index);
        let target = format!("c{first}");
        constants[index].name.clone_from(&target);
        let name = if own.name.is_empty() { format!("constant {}", own.id) } else { own.name };
        let sent = if first < index {
            self.sent.get(&Spot::Constant(first)).copied()
        } else if own.scalar == Scalar::Bool {
            self.add_round(name, target, vec![Number::Int(1)])
        } else {
            let number = self.values.next(own.scalar, name);
            number.inspect(|&number| self.bind(target, Value::Numbers(vec![number]))).map(Sent::Number)
        };
        self.sent.extend(sent.map(|sent| (Spot::Constant(index), sent)));
    }

    /// One constant stream for each location; attributes that share one by their components share it.
    fn attributes(&mut self, subject: &Subject) {
        let renamed = self.reflection.attributes().to_vec();
        let mut locations: BTreeMap<_, (Scalar, Vec<u8>, Vec<Input>)> = BTreeMap::new();
        for (variable, (claimed, renamed)) in subject.claim().attributes().iter().zip(&renamed).enumerate() {
            let both = slots(std::slice::from_ref(claimed)).zip(slots(std::slice::from_ref(renamed)));
            for (slot, (own, renamed)) in both.enumerate() {
                // Every device has the 32-bit formats, and they feed 16-bit attributes too.
                let stored = widened(own.ty.scalar);
                let (_, bytes, inputs) = locations.entry(own.location).or_insert((stored, Vec::new(), Vec::new()));
                inputs.push(Input::Name { name: renamed.name, column: own.column, optional: false });
                for component in 0..own.ty.rows {
                    let Some(number) = self.values.next(own.ty.scalar, slot_name(&own, component)) else { continue };
                    number.write(stored, bytes, (claimed.component.min(3) * 4 + component * stored.size()) as usize);
                    self.sent.insert(Spot::Attribute { variable, slot, component }, Sent::Number(number));
                }
            }
        }
        for (location, (scalar, bytes, inputs)) in locations {
            let Some(format) = Format::of(scalar, bytes.len() as u32 / scalar.size()) else { continue };
            let name = format!("location {location}");
            let buffer = self.scene.add_buffer(self.span.with(Buffer::new(&name, bytes)));
            let stream = Stream { name, buffer, format, offset: 0, stride: 0, divisor: None };
            self.vertices.mapped.extend(inputs.into_iter().map(|input| (self.span.with(input), stream.clone())));
        }
    }
}
