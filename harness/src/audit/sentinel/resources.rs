//! The part of the probe that reads blocks, textures, samplers and storage resources.
//!
//! Each is declared as the SPIR-V under audit declares it. One that the reflection's layout
//! cannot serve is left out, since reading it would be undefined.

use rspirv::spirv::{Decoration, ImageOperands, Op, StorageClass};

use super::assembler::{Assembler, Id, Variable, has_carried, is_carried};
use super::feed::{Spot, count_of, descriptor_name, format_of, member_name, scale_of};
use super::probe::Probe;
use super::stage::StageProbe;
use crate::audit::leaf::{Leaf, sampled};
use crate::audit::subject::{Declared, Entry};
use crate::emitter::reflection::{
    Access, Binding, Block, Dimension, ImageType, Member, Numeric, Resource, ResourceKind, Scalar, Set, Stage, Type,
};
use crate::scene::{Buffer, BufferId, Descriptor, SamplerState, Value};
use crate::texel::Number;

const NOT_BOUND: &str = "the reflection binds nothing that fits there";
pub(super) const TOO_NARROW: &str = "8-bit and 16-bit values are not carried";

const LADDER: ImageType = ImageType {
    dimension: Dimension::D2,
    arrayed: false,
    multisampled: false,
    shadow: false,
    sampled: Scalar::F32,
    format: None,
};

/// The indices that lead to one element of a leaf, in a block without the members that cannot be declared.
fn access_chain(members: &[Member], route: &[u32], mut indices: &[u32], chain: &mut Vec<u32>) {
    let Some((&index, route)) = route.split_first() else { return };
    chain.push(members[..index as usize].iter().filter(|member| has_carried(&member.ty)).count() as u32);
    let mut ty = &members[index as usize].ty;
    while let (Type::Array { element, .. }, Some((&first, rest))) = (ty, indices.split_first()) {
        chain.push(first);
        (ty, indices) = (element, rest);
    }
    if let Type::Struct { members, .. } = ty {
        access_chain(members, route, indices, chain);
    }
}

/// Declares a resource, or an array of them, at its set and binding.
fn declare(code: &mut Assembler, class: StorageClass, ty: Id, resource: &Resource) -> Variable {
    let ty = if resource.array.is_empty() { ty } else { code.array(ty, count_of(resource)) };
    let variable = code.variable(class, ty);
    if class != StorageClass::PushConstant {
        code.decorate(variable.id, Decoration::DescriptorSet, &[resource.set.0]);
        code.decorate(variable.id, Decoration::Binding, &[resource.binding.0]);
    }
    variable
}

fn declare_block(code: &mut Assembler, resource: &Resource, block: &Block, is_pushed: bool, is_read: bool) -> Variable {
    let is_storage = matches!(resource.kind, ResourceKind::StorageBuffer { .. });
    let ty = code.structure(&block.members, is_storage && is_read);
    code.decorate(ty, if is_storage { Decoration::BufferBlock } else { Decoration::Block }, &[]);
    declare(code, if is_pushed { StorageClass::PushConstant } else { StorageClass::Uniform }, ty, resource)
}

/// The texel at the origin, by one of `OpImageFetch`, `OpImageRead` and `OpImageSampleExplicitLod`.
fn texel(code: &mut Assembler, op: Op, object: Id, image: &ImageType) -> Id {
    let axes = match image.dimension {
        Dimension::D1 | Dimension::Buffer => 1,
        Dimension::D2 | Dimension::Subpass => 2,
        Dimension::D3 | Dimension::Cube => 3,
    };
    let is_sampling = op == Op::ImageSampleExplicitLod;
    let has_layer = image.arrayed && (is_sampling || image.dimension != Dimension::Cube);
    let scalar = if is_sampling { Scalar::F32 } else { Scalar::I32 };
    let zero = code.constant(scalar, Number::Int(0));
    let mut position = vec![zero; axes + usize::from(has_layer)];
    if is_sampling {
        // A cube has no texel in the direction 0.
        position[0] = code.float(0.5);
    }
    let mut operands = vec![object, code.gather(scalar, &position)];
    match (is_sampling, image.multisampled) {
        (true, _) => operands.extend([ImageOperands::LOD.bits(), zero]),
        (_, true) => operands.extend([ImageOperands::SAMPLE.bits(), zero]),
        _ => {}
    }
    let vector = code.vector(image.sampled, 4);
    let texel = code.op(op, vector, &operands);
    let red = code.compute(Op::CompositeExtract, image.sampled, &[texel, 0]);
    if !image.sampled.is_float() {
        return StageProbe::word(code, red, image.sampled);
    }
    let (scale, half) = (code.float(scale_of(format_of(image))), code.float(0.5));
    let scaled = code.compute(Op::FMul, Scalar::F32, &[red, scale]);
    let rounded = code.compute(Op::FAdd, Scalar::F32, &[scaled, half]);
    code.compute(Op::ConvertFToU, Scalar::U32, &[rounded])
}

impl Probe<'_> {
    pub fn resource(&mut self, stage: &mut StageProbe, declared: &Declared) {
        let (Some(claimed), resource) = (declared.claimed, &declared.entry.resource) else { return };
        let reason = match (&resource.kind, resource.kind.block()) {
            (ResourceKind::InputAttachment(_) | ResourceKind::AccelerationStructure, _) => {
                "shaderproof cannot bind this kind of resource"
            }
            _ if !self.is_served(declared) => NOT_BOUND,
            (_, Some(block)) if block.members.iter().any(|member| has_carried(&member.ty)) => {
                return self.block(stage, declared, claimed, block);
            }
            (kind, None) if kind.image().is_none_or(|image| image.sampled.size() == 4) => {
                return self.opaque(stage, declared, claimed);
            }
            _ => "its values are not of 32 or 64 bits",
        };
        for leaf in (0..declared.entry.leaves.len()).map(Some).chain([None]) {
            self.not_run(&self.sheet.declared(declared, leaf), reason);
        }
    }

    fn is_served(&self, declared: &Declared) -> bool {
        let (entry, claimed) = (&declared.entry, &self.subject.claimed);
        let plain =
            |resource: &Resource| resource.kind.image().map(|image| ImageType { shadow: false, ..image.clone() });
        let fits = |bound: &usize| {
            let bound = &claimed[*bound].resource;
            bound.kind.noun() == entry.noun()
                && plain(bound) == plain(&entry.resource)
                && count_of(bound) >= count_of(&entry.resource)
        };
        let is_alike = |other: &&Entry| other.at == entry.at && other.noun() == entry.noun();
        claimed.iter().filter(is_alike).any(|other| other.resource.stages.contains(&declared.stage))
            && entry.at.is_none_or(|at| self.feed.bound.get(&at).is_some_and(fits))
    }

    fn block(&mut self, stage: &mut StageProbe, declared: &Declared, claimed: usize, block: &Block) {
        let entry = &declared.entry;
        if entry.at.is_none() && self.feed.sizes.get(&(None, 0)).is_none_or(|size| *size < block.size.into()) {
            return self.not_run(&self.sheet.declared(declared, None), NOT_BOUND);
        }
        let variable = declare_block(&mut stage.code, &entry.resource, block, entry.at.is_none(), true);
        for (index, leaf) in entry.leaves.iter().enumerate() {
            let (item, Some(pair)) = (self.sheet.declared(declared, Some(index)), declared.claimed_leaves[index])
            else {
                continue;
            };
            // A member that stages share is tested in those that read it.
            if !declared.reads(leaf) && item.key.is_some_and(|key| self.sheet.is_used(key)) {
                continue;
            }
            if !is_carried(leaf.ty.scalar) {
                self.not_run(&item, TOO_NARROW);
                continue;
            }
            for element in sampled(count_of(&entry.resource)) {
                for indices in leaf.samples() {
                    let mut chain = Vec::from_iter((!entry.resource.array.is_empty()).then_some(element));
                    access_chain(&block.members, &leaf.route, &indices, &mut chain);
                    let size = self.feed.sizes.get(&(entry.at, element)).copied().unwrap_or(0);
                    for (component, offset) in (0..).zip(leaf.offsets(&indices)) {
                        if offset.saturating_add(leaf.ty.scalar.size().into()) > size {
                            self.not_run(&item, "it lies outside the buffer that the reflection asks for");
                            continue;
                        }
                        let stated = &self.subject.claimed[claimed];
                        let name = member_name(stated, element, &stated.leaves[pair], &indices, component);
                        let spot =
                            Spot::Member { entry: claimed, element, leaf: pair, indices: indices.clone(), component };
                        let read = |code: &mut Assembler| load_component(code, variable, &chain, leaf, component);
                        self.read_spot(stage, (&item, name), &spot, leaf.ty.scalar, read);
                    }
                }
            }
        }
    }

    fn opaque(&mut self, stage: &mut StageProbe, declared: &Declared, claimed: usize) {
        let (resource, code) = (&declared.entry.resource, &mut stage.code);
        let image = resource.kind.image().unwrap_or(&LADDER);
        let is_storage =
            matches!(resource.kind, ResourceKind::StorageImage { .. } | ResourceKind::StorageTexelBuffer { .. });
        let image_type = code.image(image, is_storage.then(|| format_of(image).to_string()).as_deref());
        let sampler_type = code.ty(Op::TypeSampler, &[]);
        let combined = |code: &mut Assembler| code.ty(Op::TypeSampledImage, &[image_type]);
        let ty = match resource.kind {
            ResourceKind::Sampler => sampler_type,
            ResourceKind::CombinedImageSampler(_) => combined(code),
            _ => image_type,
        };
        let variable = declare(code, StorageClass::UniformConstant, ty, resource);
        if is_storage {
            code.decorate(variable.id, Decoration::NonWritable, &[]);
        }
        // A texture and a sampler can only be read together, so the probe brings the other one.
        let partner = match resource.kind {
            ResourceKind::Sampler => {
                let ladder = self.feed.sampler_ladder();
                Some((self.add_resource(code.stage, ResourceKind::SampledImage(LADDER), ladder), image_type))
            }
            ResourceKind::SampledImage(_) if image.dimension == Dimension::Cube => {
                let sampler = Descriptor::Sampler(SamplerState::default());
                Some((self.add_resource(code.stage, ResourceKind::Sampler, sampler), sampler_type))
            }
            _ => None,
        };
        let partner = partner.map(|(added, ty)| (declare(code, StorageClass::UniformConstant, ty, &added), ty));

        let item = self.sheet.declared(declared, None);
        for element in sampled(count_of(resource)) {
            let read = |code: &mut Assembler| {
                let own = code.load(variable, &[element][..usize::from(!resource.array.is_empty())], ty);
                let partner = partner.map(|(variable, ty)| code.load(variable, &[], ty));
                let (op, object) = match (&resource.kind, partner) {
                    (kind, Some(partner)) => {
                        let halves = if *kind == ResourceKind::Sampler { [partner, own] } else { [own, partner] };
                        let ty = combined(code);
                        (Op::ImageSampleExplicitLod, code.op(Op::SampledImage, ty, &halves))
                    }
                    (ResourceKind::CombinedImageSampler(_), _) if image.multisampled => {
                        (Op::ImageFetch, code.op(Op::Image, image_type, &[own]))
                    }
                    (ResourceKind::CombinedImageSampler(_), _) => (Op::ImageSampleExplicitLod, own),
                    _ => (if is_storage { Op::ImageRead } else { Op::ImageFetch }, own),
                };
                texel(code, op, object, image)
            };
            let name = descriptor_name(&self.subject.claimed[claimed], element);
            self.read_spot(stage, (&item, name), &Spot::Descriptor { entry: claimed, element }, Scalar::U32, read);
        }
    }

    /// Adds a resource of the probe's own, at the first binding of set 0 that neither side uses.
    fn add_resource(&mut self, stage: Stage, kind: ResourceKind, descriptor: Descriptor) -> Resource {
        let declared = self.subject.declared.iter().map(|declared| &declared.entry.resource);
        let taken: std::collections::HashSet<_> =
            declared.chain(&self.feed.reflection.resources).map(|own| (own.set.0, own.binding.0)).collect();
        let binding = Binding((0..).find(|binding| !taken.contains(&(0, *binding))).unwrap_or(0));
        let resource = Resource {
            stages: vec![stage],
            used: true,
            ..Resource::new(format!("added{binding}"), Set(0), binding, kind)
        };
        self.feed.bind(resource.name.clone(), Value::Descriptors(vec![descriptor]));
        self.feed.reflection.resources.push(resource.clone());
        resource
    }

    /// Has a compute probe write its words to an added buffer.
    pub fn write_words(&mut self, stage: &mut StageProbe) -> BufferId {
        let length = stage.words.len().max(1) as u32;
        let element = Box::new(Type::Numeric(Numeric::vector(Scalar::U32, 1)));
        let words = Member::new("words", Type::Array { element, length: Some(length), stride: 4 });
        let block = Block { size: length * 4, members: vec![words] };
        let buffer = Buffer::new("sentinels", vec![0; block.size as usize]);
        let buffer = self.feed.scene.add_buffer(self.feed.span.with(buffer));
        let kind = ResourceKind::StorageBuffer { block: block.clone(), access: Access::Write };
        let resource = self.add_resource(stage.code.stage, kind, Descriptor::Buffer(buffer.into()));
        let code = &mut stage.code;
        let (variable, uint) = (declare_block(code, &resource, &block, false, false), code.scalar(Scalar::U32));
        for (index, word) in (0..).zip(&stage.words) {
            let indices = [code.uint(0), code.uint(index)];
            code.store(variable, &indices, uint, *word);
        }
        buffer
    }
}

fn load_component(code: &mut Assembler, variable: Variable, chain: &[u32], leaf: &Leaf, component: u32) -> Id {
    let Numeric { scalar, rows, columns } = leaf.ty;
    let inner = [(columns > 1).then_some(component / rows), (rows > 1).then_some(component % rows)];
    let ty = code.scalar(scalar);
    let value = code.load(variable, &Vec::from_iter(chain.iter().copied().chain(inner.into_iter().flatten())), ty);
    StageProbe::word(code, value, scalar)
}
