//! The part of the probe that reads descriptors and specialization constants.
//!
//! Each is declared as the SPIR-V under audit declares it. One that the reflection's layout
//! cannot serve is left out, since reading it would be undefined.

use rspirv::spirv::{Capability, Decoration, ImageOperands, Op, RayFlags, RayQueryIntersection, StorageClass};

use super::assembler::{Assembler, Id, Variable, has_numbers};
use super::draft::{Draft, Reading};
use super::feed::{Memory, Spot, count_of, format_of, image_of, scale_of};
use super::members::BlockReader;
use super::stage::StageProbe;
use crate::audit::leaf::sampled;
use crate::audit::sheet::Key;
use crate::audit::subject::{Declaration, Entry};
use crate::emitter::reflection::{
    Access, Block, Dimension, ImageType, Member, Numeric, Resource, ResourceKind, Scalar, Type,
};
use crate::scene::{Buffer, BufferId, Descriptor, SamplerState};
use crate::texel::Number;

const NOT_BOUND: &str = "the reflection binds nothing that fits there";

const LADDER: ImageType = ImageType {
    dimension: Dimension::D2,
    arrayed: false,
    multisampled: false,
    shadow: false,
    sampled: Scalar::F32,
    format: None,
};

/// Has a stage of the probe read all that a module under audit declares, its inputs aside.
pub(super) fn read_module(draft: &mut Draft, probe: &mut StageProbe, module: usize) {
    let subject = draft.subject;
    for declared in subject.declared.iter().filter(|declared| declared.module == module) {
        if let Some(claimed) = declared.claimed.filter(|claimed| !draft.feed.waiting.contains(claimed)) {
            ResourceReader { draft, probe, declared, claimed }.read();
        }
    }
    for constant in subject.constants.iter().filter(|constant| constant.module == module) {
        let Some(claimed) = constant.claimed else { continue };
        let item = draft.sheet.item(Key::Constant(claimed));
        let scalar = constant.actual.scalar;
        if subject.claim().specialization_constants[claimed].scalar.size() != scalar.size() {
            draft.not_run(&item, NOT_BOUND);
            continue;
        }
        let reading = Reading { name: item.name.clone(), item, stage: constant.stage, scalar };
        draft.read_spot(probe, reading, Spot::Constant(claimed), |code| {
            let value = code.specialized(scalar, constant.actual.id);
            code.word(value, scalar)
        });
    }
}

/// Has a compute probe write its words to an added buffer.
pub(super) fn write_words(draft: &mut Draft, probe: &mut StageProbe) -> BufferId {
    let length = draft.width();
    let element = Box::new(Type::Numeric(Numeric::vector(Scalar::U32, 1)));
    let words = Member::new("words", Type::Array { element, length: Some(length), stride: 4 });
    let block = Block { size: length * 4, members: vec![words] };
    let feed = &mut draft.feed;
    let buffer = feed.scene.add_buffer(feed.span.with(Buffer::new("sentinels", vec![0; block.size as usize])));
    let kind = ResourceKind::StorageBuffer { block: block.clone(), access: Access::Write };
    let code = &mut probe.code;
    let resource = feed.add_resource(draft.subject, code.stage(), kind, Descriptor::Buffer(buffer.into()));
    let ty = code.structure(StorageClass::Uniform, &block.members, false);
    code.decorate(ty, Decoration::BufferBlock, &[]);
    let variable = code.resource(StorageClass::Uniform, ty, &resource, 1);
    let uint = code.scalar(Scalar::U32);
    for (index, word) in (0..).zip(&probe.words) {
        let indices = [code.uint(0), code.uint(index)];
        code.store(variable, &indices, uint, *word);
    }
    buffer
}

/// The custom index of the instance that a ray from the origin along z meets.
fn first_hit(code: &mut Assembler, structure: Id) -> Id {
    let query_type = code.module.intern(Op::TypeRayQueryKHR, &[]);
    let query = code.variable(StorageClass::Private, query_type).id;
    let [zero, one, far] = [0.0, 1.0, 2.0].map(|value| code.float(value));
    let origin = code.gather(Scalar::F32, &[zero; 3]);
    let direction = code.gather(Scalar::F32, &[zero, zero, one]);
    let flags = code.uint(RayFlags::OPAQUE_KHR.bits());
    let mask = code.uint(0xff);
    code.module.append(Op::RayQueryInitializeKHR, &[query, structure, flags, mask, origin, zero, direction, far]);
    let boolean = code.module.intern(Op::TypeBool, &[]);
    code.module.emit(Op::RayQueryProceedKHR, boolean, &[query]);
    let committed = code.uint(RayQueryIntersection::RayQueryCommittedIntersectionKHR as u32);
    code.compute(Op::RayQueryGetIntersectionInstanceCustomIndexKHR, Scalar::U32, &[query, committed])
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
    let position = if image.dimension == Dimension::Subpass {
        let pair = code.vector(scalar, 2);
        code.module.intern(Op::ConstantComposite, &[pair, zero, zero])
    } else {
        code.gather(scalar, &position)
    };
    let mut operands = vec![object, position];
    if is_sampling {
        operands.extend([ImageOperands::LOD.bits(), zero]);
    } else if image.multisampled {
        operands.extend([ImageOperands::SAMPLE.bits(), zero]);
    }
    let vector = code.vector(image.sampled, 4);
    let texel = code.module.emit(op, vector, &operands);
    let red = code.compute(Op::CompositeExtract, image.sampled, &[texel, 0]);
    if !image.sampled.is_float() {
        return code.word(red, image.sampled);
    }
    let scale = code.float(scale_of(format_of(image)));
    let half = code.float(0.5);
    let scaled = code.compute(Op::FMul, Scalar::F32, &[red, scale]);
    let rounded = code.compute(Op::FAdd, Scalar::F32, &[scaled, half]);
    code.compute(Op::ConvertFToU, Scalar::U32, &[rounded])
}

/// Reads one declaration.
struct ResourceReader<'a, 'subject> {
    draft: &'a mut Draft<'subject>,
    probe: &'a mut StageProbe,
    declared: &'subject Declaration,
    /// An index into the claimed entries.
    claimed: usize,
}

impl<'subject> ResourceReader<'_, 'subject> {
    fn stated(&self) -> &'subject Entry {
        &self.draft.subject.claimed[self.claimed]
    }

    fn read(&mut self) {
        let declared = self.declared;
        let kind = &declared.entry.resource.kind;
        let reason = match (kind, kind.block()) {
            (ResourceKind::AccelerationStructure, _) if !self.draft.has_ray_queries => "the device lacks ray queries",
            // It is read with its texture.
            (ResourceKind::Sampler, _) if self.stated().resource.kind.image().is_some() => return,
            _ if !self.is_served() => NOT_BOUND,
            (ResourceKind::AccelerationStructure, _) => return self.structure(),
            (_, Some(block)) if block.members.iter().any(|member| has_numbers(&member.ty)) => return self.block(block),
            (_, Some(_)) => "it has no members",
            (_, None) if kind.image().is_none_or(|image| image.sampled.size() == 4) => return self.opaque(),
            (_, None) => "its texels are not of 32 bits",
        };
        for leaf in (0..declared.entry.leaves.len()).map(Some).chain([None]) {
            self.draft.not_run(&self.draft.sheet.declared(declared, leaf), reason);
        }
    }

    /// The descriptors to declare. The length of a run-time array is the reflection's to choose.
    fn count(&self) -> u32 {
        match self.declared.entry.resource.count() {
            0 => count_of(&self.stated().resource),
            count => count,
        }
    }

    /// The descriptors that have values of their own.
    fn elements(&self) -> Vec<u32> {
        let mut elements = sampled(count_of(&self.stated().resource));
        elements.retain(|&element| element < self.count());
        elements
    }

    /// Whether the layout that is made from the reflection has what the declaration needs, where it needs it.
    fn is_served(&self) -> bool {
        let Draft { subject, feed, .. } = &*self.draft;
        let entry = &self.declared.entry;
        let shape = |entry: &Entry| image_of(&entry.resource).map(|image| ImageType { format: None, ..image });
        let sharers = || subject.claimed.iter().filter(|other| other.at == entry.at && other.serves(entry));
        let fits = match entry.at {
            Some(at) => feed.bound.get(&at).map(|&bound| &subject.claimed[bound]).is_some_and(|bound| {
                let is_long_enough = |other: &Entry| count_of(&other.resource) >= self.count();
                let indices = bound.resource.input_attachment_index.zip(entry.resource.input_attachment_index);
                indices.is_none_or(|(bound, own)| bound == own)
                    && bound.serves(entry)
                    && shape(bound) == shape(entry)
                    && sharers().any(is_long_enough)
            }),
            None => {
                let size = entry.resource.kind.block().map_or(0, |block| block.size);
                feed.sizes.get(&Memory::Block(None, 0)).is_some_and(|&fed| fed >= size.into())
            }
        };
        fits && sharers().any(|other| other.resource.stages.contains(&self.declared.stage))
    }

    fn block(&mut self, block: &Block) {
        let count = self.count();
        let descriptors = self.elements();
        let mut reader =
            BlockReader { draft: self.draft, probe: self.probe, declared: self.declared, claimed: self.claimed };
        reader.read(block, count, &descriptors);
    }

    /// Has `read` give the word of each sampled element of `variable`, whose elements are of type `ty`.
    fn each_descriptor(&mut self, variable: Variable, ty: Id, read: impl Fn(&mut Assembler, Id) -> Id) {
        let item = self.draft.sheet.declared(self.declared, None);
        let is_array = !self.declared.entry.resource.array.is_empty();
        for element in self.elements() {
            let name = self.stated().descriptor_name(element);
            let reading = Reading { item: item.clone(), name, stage: self.declared.stage, scalar: Scalar::U32 };
            self.draft.read_spot(self.probe, reading, Spot::Descriptor { entry: self.claimed, element }, |code| {
                let own = code.load(variable, is_array.then_some(element).as_slice(), ty);
                read(code, own)
            });
        }
    }

    fn structure(&mut self) {
        let count = self.count();
        let code = &mut self.probe.code;
        code.module.require(Capability::RayQueryKHR);
        code.module.require_extension("SPV_KHR_ray_query");
        let ty = code.module.intern(Op::TypeAccelerationStructureKHR, &[]);
        let variable = code.resource(StorageClass::UniformConstant, ty, &self.declared.entry.resource, count);
        self.each_descriptor(variable, ty, first_hit);
    }

    /// A texture and a sampler can only be read together, so the probe brings the other one.
    fn partner(&mut self, image: &ImageType) -> Option<Resource> {
        let feed = &mut self.draft.feed;
        let (kind, descriptor) = match self.declared.entry.resource.kind {
            ResourceKind::Sampler => (ResourceKind::SampledImage(LADDER), feed.sampler_ladder()),
            ResourceKind::SampledImage(_) if image.dimension == Dimension::Cube => {
                (ResourceKind::Sampler, Descriptor::Sampler(SamplerState::default()))
            }
            _ => return None,
        };
        Some(feed.add_resource(self.draft.subject, self.probe.code.stage(), kind, descriptor))
    }

    fn opaque(&mut self) {
        let resource = &self.declared.entry.resource;
        // A storage image is read in the format that it has been given.
        let bound = self.declared.entry.at.and_then(|at| self.draft.feed.bound.get(&at));
        let image = bound.and_then(|&bound| self.draft.subject.claimed[bound].resource.kind.image()).unwrap_or(&LADDER);
        let partner = self.partner(image);
        let count = self.count();
        let code = &mut self.probe.code;
        let is_storage =
            matches!(resource.kind, ResourceKind::StorageImage { .. } | ResourceKind::StorageTexelBuffer { .. });
        let image_type = code.image(image, is_storage.then(|| format_of(image).to_string()).as_deref());
        let combined = |code: &mut Assembler| code.module.intern(Op::TypeSampledImage, &[image_type]);
        let mut declare_opaque = |resource: &Resource| {
            let ty = match resource.kind {
                ResourceKind::Sampler => code.module.intern(Op::TypeSampler, &[]),
                ResourceKind::CombinedImageSampler(_) => combined(code),
                _ => image_type,
            };
            (code.resource(StorageClass::UniformConstant, ty, resource, count), ty)
        };
        let (variable, ty) = declare_opaque(resource);
        let partner = partner.as_ref().map(declare_opaque);
        if is_storage {
            code.decorate(variable.id, Decoration::NonWritable, &[]);
        }

        self.each_descriptor(variable, ty, |code, own| {
            let partner = partner.map(|(variable, ty)| code.load(variable, &[], ty));
            let (op, object) = match (&resource.kind, partner) {
                (kind, Some(partner)) => {
                    let halves = if *kind == ResourceKind::Sampler { [partner, own] } else { [own, partner] };
                    let ty = combined(code);
                    (Op::ImageSampleExplicitLod, code.module.emit(Op::SampledImage, ty, &halves))
                }
                (ResourceKind::CombinedImageSampler(_), _) if image.multisampled => {
                    (Op::ImageFetch, code.module.emit(Op::Image, image_type, &[own]))
                }
                (ResourceKind::CombinedImageSampler(_), _) => (Op::ImageSampleExplicitLod, own),
                (ResourceKind::InputAttachment(_), _) => (Op::ImageRead, own),
                _ => (if is_storage { Op::ImageRead } else { Op::ImageFetch }, own),
            };
            texel(code, op, object, image)
        });
    }
}
