//! Gives everything that the reflection claims a value of its own, as a scene would: by name.
//!
//! Knows nothing of the SPIR-V. Names are replaced by unique ones, so that stripped and
//! clashing ones can be bound too; every number stays as claimed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::assembler::is_carried;
use super::{MAX_BOOLS, MAX_READINGS, MAX_SAMPLERS};
use crate::audit::leaf::{Leaf, RUN_TIME_ELEMENTS, sampled, stored};
use crate::audit::subject::{Entry, Subject};
use crate::emitter::Reflection;
use crate::emitter::reflection::{
    Binding, Conventions, Dialect, Dimension, ImageType, Location, Member, Resource, ResourceKind, Scalar, Set, Stage,
    StageInterface, Type,
};
use crate::emitter::source::{SourceFile, Span};
use crate::resolve::{slots, wide_format};
use crate::scene::{
    Attachment, Bind, BindTarget, Buffer, Clear, Colors, Descriptor, Framebuffer, Image, ImageRef, Input, SamplerState,
    Scene, Shape, Step, Stream, Style, TextureView, Value, Vertices,
};
use crate::texel::{Encoding, Format, Named, Number};

/// Every format of a storage image holds the whole numbers up to this, or that many parts of 1.
const MAX_SMALL_VALUE: u32 = 127;

/// Members past this many values, or this many bytes into their block, get none.
const MAX_SENT: usize = 4 * MAX_READINGS;
const MAX_OFFSET: u64 = 16 << 20;

/// Where a value was put, by indices into what the reflection claims.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Spot {
    Member { entry: usize, element: u32, leaf: usize, indices: Vec<u32>, component: u32 },
    Descriptor { entry: usize, element: u32 },
    Attribute { variable: usize, slot: usize, component: u32 },
}

/// A value that was put somewhere.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sent {
    Number(Number),
    /// A bool, which is true in this round alone.
    TrueIn(usize),
}

/// Hands out distinct values, and remembers whose each is.
pub(super) struct Values {
    last_small: u32,
    last: u32,
    owners: HashMap<u32, String>,
}

/// The 32 bits by which the probe reports a scalar.
pub(super) fn word(number: Number, scalar: Scalar) -> u32 {
    let bits = number.to_bits(scalar);
    (bits as u32).wrapping_add(((bits >> 32) as u32).wrapping_mul(HIGH_WORD_FACTOR))
}

/// Sets the halves of a 64-bit value apart, so that one that is read 4 bytes off shows.
pub(super) const HIGH_WORD_FACTOR: u32 = 3;

impl Values {
    pub fn next(&mut self, scalar: Scalar, owner: String) -> Number {
        self.last += 1;
        self.owners.insert(word(Number::Int(self.last.into()), scalar), owner);
        Number::Int(self.last.into())
    }

    fn next_small(&mut self, owner: String) -> Option<Number> {
        self.last_small = Some(self.last_small + 1).filter(|next| *next <= MAX_SMALL_VALUE)?;
        self.owners.insert(self.last_small, owner);
        Some(Number::Int(self.last_small.into()))
    }

    pub fn owner(&self, word: u32) -> Option<&str> {
        self.owners.get(&word).map(String::as_str)
    }
}

/// The place of a block's bytes: its set and binding, or `None` for push constants, and its element.
pub(super) type Memory = (Option<(Set, Binding)>, u32);

pub(super) struct Feed {
    /// The claimed reflection with unique names, and with the stages that a pipeline needs.
    pub reflection: Reflection,
    /// Holds the buffers and images, and the steps that fill them.
    pub scene: Scene,
    pub span: Span,
    pub binds: Vec<Bind>,
    /// For each round after the first: the bool that is true in it, and the bind that makes it so.
    pub rounds: Vec<(String, Bind)>,
    pub vertices: Vertices,
    pub sent: HashMap<Spot, Sent>,
    pub values: Values,
    /// The entry whose kind each binding has.
    pub bound: BTreeMap<(Set, Binding), usize>,
    pub sizes: HashMap<Memory, u64>,
    /// Each byte that has been set, with its entry: blocks that share a binding share their values.
    bytes: HashMap<(Memory, u64), (usize, u8)>,
    /// The levels of the texture that tells samplers apart.
    pub sampler_values: Vec<Number>,
}

fn rename(members: &mut [Member]) {
    for (index, member) in members.iter_mut().enumerate() {
        (member.name, member.initializer, member.uniform_location) = (format!("m{index}"), None, None);
        let mut ty = &mut member.ty;
        while let Type::Array { element, .. } = ty {
            ty = element;
        }
        if let Type::Struct { members, .. } = ty {
            rename(members);
        }
    }
}

pub(super) fn count_of(resource: &Resource) -> u32 {
    if resource.count() == 0 { RUN_TIME_ELEMENTS } else { resource.count() }
}

/// The format that an image is given.
pub(super) fn format_of(image: &ImageType) -> Format {
    image.format.as_deref().and_then(Format::from_name).unwrap_or(wide_format(image.sampled))
}

/// What a texel is multiplied by to give its value.
pub(super) fn scale_of(format: Format) -> f64 {
    if matches!(format.encoding(), Encoding::Unorm | Encoding::Snorm) { MAX_SMALL_VALUE.into() } else { 1.0 }
}

/// `name.y`, or `name[1][2]` in a matrix.
pub(super) fn component_name(name: &str, rows: u32, columns: u32, component: u32) -> String {
    match (rows, columns) {
        (1, 1) => name.into(),
        (_, 1) => format!("{name}.{}", ['x', 'y', 'z', 'w'][component as usize % 4]),
        _ => format!("{name}[{}][{}]", component / rows, component % rows),
    }
}

pub(super) fn descriptor_name(entry: &Entry, element: u32) -> String {
    Resource { name: entry.name(), ..entry.resource.clone() }.element_name(element)
}

pub(super) fn member_name(entry: &Entry, element: u32, leaf: &Leaf, indices: &[u32], component: u32) -> String {
    let is_plain = entry.resource.instance.is_none() && leaf.is_named;
    let block = if is_plain { String::new() } else { descriptor_name(entry, element) + "." };
    component_name(&(block + &leaf.element_name(indices)), leaf.ty.rows, leaf.ty.columns, component)
}

/// The stages of a whole pipeline around those that the program has.
fn stages(subject: &Subject) -> Vec<StageInterface> {
    let is_tessellated = subject.has(Stage::TessellationControl) || subject.has(Stage::TessellationEvaluation);
    let is_needed = |stage: &Stage| match stage {
        Stage::Vertex | Stage::Fragment => !subject.has(Stage::Compute),
        Stage::TessellationControl | Stage::TessellationEvaluation => is_tessellated,
        _ => subject.has(*stage),
    };
    let interface = |stage| {
        let claimed = subject.claim().stage(stage).filter(|_| subject.has(stage));
        let (mut inputs, mut outputs) =
            claimed.map(|own| (own.inputs.clone(), own.outputs.clone())).unwrap_or_default();
        for (index, variable) in inputs.iter_mut().enumerate().chain(outputs.iter_mut().enumerate()) {
            variable.name = format!("v{index}");
        }
        StageInterface { stage, entry_point: "main".into(), inputs, outputs, work_group: None }
    };
    Stage::OPENGL.into_iter().filter(is_needed).map(interface).collect()
}

impl Feed {
    pub fn new(subject: &Subject) -> Self {
        let reflection = Reflection {
            dialect: Dialect::Vulkan,
            conventions: Conventions::VULKAN,
            render_modes: Vec::new(),
            stages: stages(subject),
            resources: Vec::new(),
            ..subject.claim().clone()
        };
        let (binds, rounds, vertices, sent, bound, sizes, bytes, sampler_values) = Default::default();
        let mut feed = Self {
            reflection,
            // Its defaults stand in for the elements of arrays that get no value.
            scene: Scene::new(Style::GlScript),
            span: SourceFile::new(&subject.name, "").whole(),
            values: Values { last_small: 1, last: MAX_SMALL_VALUE, owners: HashMap::new() },
            binds,
            rounds,
            vertices,
            sent,
            bound,
            sizes,
            bytes,
            sampler_values,
        };
        feed.scene.requirements = subject.requirements.iter().map(|own| feed.span.with(own.clone())).collect();
        let mut order: Vec<_> = subject.claimed.iter().enumerate().collect();
        order.sort_by_key(|(_, entry)| (!entry.resource.used, entry.resource.kind == ResourceKind::Sampler));
        order.into_iter().for_each(|(index, entry)| feed.entry(subject, index, entry));
        feed.attributes(subject);
        feed
    }

    pub fn bind(&mut self, name: String, value: Value) {
        self.binds.push(Bind::new(&self.span, BindTarget::Name(name), value));
    }

    fn entry(&mut self, subject: &Subject, index: usize, entry: &Entry) {
        let (name, count) = (format!("r{index}"), count_of(&entry.resource));
        let array = if entry.resource.array.is_empty() { Vec::new() } else { vec![count] };
        let mut resource =
            Resource { name: name.clone(), instance: None, array, used: true, unit: None, ..entry.resource.clone() };
        match &mut resource.kind {
            ResourceKind::InputAttachment(_) | ResourceKind::AccelerationStructure => return,
            ResourceKind::UniformBuffer(block) | ResourceKind::StorageBuffer { block, .. } => {
                rename(&mut block.members)
            }
            // Whether a texture is compared is up to the instruction that reads it.
            ResourceKind::CombinedImageSampler(image) | ResourceKind::SampledImage(image) => image.shadow = false,
            _ => {}
        }
        let first = entry.at.map_or(index, |at| *self.bound.entry(at).or_insert(index));
        let is_alias = first != index;
        let is_like_first = subject.claimed[first].noun() == entry.noun();
        resource.used = is_like_first || entry.resource.used;
        match resource.kind.block() {
            Some(block) if is_like_first => {
                let paths = Leaf::all_in(block);
                for element in sampled(count) {
                    let size = self.sizes.entry((entry.at, element)).or_insert(block.size.into());
                    *size = if entry.at.is_none() { u64::from(block.size).max(*size) } else { *size };
                    let prefix = resource.element_name(element);
                    for (leaf, path) in paths.iter().enumerate().filter(|(_, path)| is_carried(path.ty.scalar)) {
                        for indices in path.samples() {
                            let target = format!("{prefix}.{}", path.element_name(&indices));
                            self.member((index, entry), element, leaf, indices, target);
                        }
                    }
                }
            }
            None if !is_alias => {
                let descriptors = (0..count).map(|element| self.descriptor(index, entry, element)).collect();
                self.bind(name, Value::Descriptors(descriptors));
            }
            None if is_like_first => {
                for element in sampled(count) {
                    let shared = self.sent.get(&Spot::Descriptor { entry: first, element }).copied();
                    self.sent.extend(shared.map(|sent| (Spot::Descriptor { entry: index, element }, sent)));
                }
            }
            _ => {}
        }
        match (entry.at, resource.kind.block()) {
            (None, Some(block)) => {
                let push = &mut self.reflection.push_constants[index - subject.claim().resources.len()];
                (push.name, push.instance, push.block) = (resource.name.clone(), None, block.clone());
            }
            _ => self.reflection.resources.push(resource),
        }
    }

    fn member(
        &mut self,
        (index, entry): (usize, &Entry),
        element: u32,
        leaf: usize,
        indices: Vec<u32>,
        target: String,
    ) {
        let (own, memory) = (&entry.leaves[leaf], (entry.at, element));
        let (scalar, offsets) = (own.ty.scalar, own.offsets(&indices));
        if self.sent.len() >= MAX_SENT || offsets.iter().any(|offset| *offset >= MAX_OFFSET) {
            return;
        }
        let mut numbers = vec![Number::Int(0); offsets.len()];
        for (component, offset) in (0..).zip(offsets) {
            let name = member_name(entry, element, own, &indices, component);
            let sent = if scalar != Scalar::Bool {
                let fresh = self.values.next(scalar, name);
                numbers[component as usize] = self.share(index, memory, offset, scalar, fresh);
                Sent::Number(numbers[component as usize])
            } else if self.rounds.len() < MAX_BOOLS {
                let one = (0..own.ty.rows).map(|at| Number::Int((at == component).into())).collect();
                self.rounds.push((name, Bind::new(&self.span, BindTarget::Name(target.clone()), Value::Numbers(one))));
                Sent::TrueIn(self.rounds.len())
            } else {
                continue;
            };
            self.sent.insert(Spot::Member { entry: index, element, leaf, indices: indices.clone(), component }, sent);
            // Push constants are cut to their claimed size, and a buffer grows with what is put in it.
            let end = entry.at.map_or(0, |_| offset.saturating_add(scalar.size().into()));
            self.sizes.entry(memory).and_modify(|size| *size = end.max(*size));
        }
        self.bind(target, Value::Numbers(numbers));
    }

    /// `fresh`, but for the bytes that another entry on the same binding has set.
    fn share(&mut self, entry: usize, memory: Memory, offset: u64, scalar: Scalar, fresh: Number) -> Number {
        let mut bytes = fresh.to_bits(scalar).to_le_bytes();
        for (at, byte) in (0..scalar.size()).zip(&mut bytes) {
            let (owner, held) = *self.bytes.entry((memory, offset.saturating_add(at.into()))).or_insert((entry, *byte));
            *byte = if owner == entry { *byte } else { held };
        }
        Number::from_bits(stored(scalar), u64::from_le_bytes(bytes))
    }

    fn descriptor(&mut self, index: usize, entry: &Entry, element: u32) -> Descriptor {
        let (name, image) = (descriptor_name(entry, element), entry.resource.kind.image());
        let is_sampled = sampled(count_of(&entry.resource)).contains(&element);
        let value = match image {
            _ if !is_sampled => None,
            None if self.sampler_values.len() == MAX_SAMPLERS => None,
            Some(image) if image.format.is_some() => self.values.next_small(name.clone()),
            _ => Some(self.values.next(Scalar::U32, name.clone())),
        };
        self.sent.extend(value.map(|value| (Spot::Descriptor { entry: index, element }, Sent::Number(value))));
        let Some(image) = image else {
            // A sampler shows by the mip level that it is held to.
            let level = value.map_or(MAX_SAMPLERS, |_| self.sampler_values.len()) as f32;
            self.sampler_values.extend(value);
            return Descriptor::Sampler(SamplerState { min_lod: level, max_lod: level, ..SamplerState::default() });
        };
        let format = format_of(image);
        let texel = [value.map_or(0.0, Number::to_f64) / scale_of(format); 4];
        if image.dimension == Dimension::Buffer {
            let mut bytes = Vec::new();
            format.encode(texel, &mut bytes);
            return Descriptor::TexelBuffer(self.scene.add_buffer(self.span.with(Buffer::new(name, bytes))), format);
        }
        let (shape, layers) = match image.dimension {
            Dimension::D1 => (Shape::D1, 1),
            Dimension::D3 => (Shape::D3, 1),
            Dimension::Cube => (Shape::Cube, 6),
            _ => (Shape::D2, 1),
        };
        let samples = if image.multisampled { 4 } else { 1 };
        let image =
            self.scene.add_image(self.span.with(Image { shape, layers, samples, ..Image::new(&name, format, [1, 1]) }));
        // Only a clear can fill a multisampled image.
        let attachment = Attachment { location: Location(0), image, mip: 0, resolve: None };
        let framebuffer =
            Framebuffer { name, size: [1, 1], colors: Colors::Located(vec![attachment]), depth_stencil: None };
        let framebuffer = self.scene.add_framebuffer(self.span.with(framebuffer));
        self.step(Step::Clear(Clear { framebuffer, color: Some(texel), depth: None, stencil: None }));
        Descriptor::Texture(TextureView::new(ImageRef::Declared(image), SamplerState::default()))
    }

    pub fn step(&mut self, step: Step) {
        self.scene.steps.push(self.span.with(step));
    }

    /// A texture whose level N holds the value of the sampler that is held to it, and whose last holds 0.
    pub fn sampler_ladder(&mut self) -> Descriptor {
        let format = wide_format(Scalar::F32);
        let mut image =
            Image { mips: MAX_SAMPLERS as u32 + 1, ..Image::new("samplers", format, [1 << MAX_SAMPLERS, 1]) };
        for (mip, value) in (0..).zip(&self.sampler_values) {
            let mut texel = Vec::new();
            format.encode([value.to_f64(); 4], &mut texel);
            image.levels.push(Arc::new(texel.repeat(image.level_texels(mip) as usize)));
        }
        let image = ImageRef::Declared(self.scene.add_image(self.span.with(image)));
        Descriptor::Texture(TextureView::new(image, SamplerState::default()))
    }

    /// One constant stream for each location; attributes that share one by their components share it.
    fn attributes(&mut self, subject: &Subject) {
        let renamed = self.reflection.attributes().to_vec();
        let mut locations: BTreeMap<_, (Scalar, Vec<u8>, Vec<Input>)> = BTreeMap::new();
        for (variable, (claimed, renamed)) in subject.claim().attributes().iter().zip(&renamed).enumerate() {
            let both = slots(std::slice::from_ref(claimed)).zip(slots(std::slice::from_ref(renamed)));
            for (slot, (own, renamed)) in both.enumerate().filter(|(_, (own, _))| is_carried(own.ty.scalar)) {
                let scalar = own.ty.scalar;
                let (_, bytes, inputs) = locations.entry(own.location).or_insert((scalar, Vec::new(), Vec::new()));
                inputs.push(Input::Name { name: renamed.name, column: own.column, optional: false });
                for component in 0..own.ty.rows {
                    let number = self.values.next(scalar, super::slot_name(&own, component));
                    number.write(scalar, bytes, (claimed.component.min(3) * 4 + component * scalar.size()) as usize);
                    self.sent.insert(Spot::Attribute { variable, slot, component }, Sent::Number(number));
                }
            }
        }
        for (location, (scalar, bytes, inputs)) in locations {
            let Some(format) = Format::of(scalar, bytes.len() as u32 / scalar.size()) else { continue };
            let name = format!("location {location}");
            let buffer = self.scene.add_buffer(self.span.with(Buffer::new(&name, bytes)));
            let stream = Stream { name, buffer, format, offset: 0, stride: 0, per_instance: false };
            self.vertices.mapped.extend(inputs.into_iter().map(|input| (self.span.with(input), stream.clone())));
        }
    }
}
