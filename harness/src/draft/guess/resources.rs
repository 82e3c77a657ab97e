//! Something to bind to each descriptor.

use super::Guesser;
use super::blocks::Uniforms;
use super::leaves::Leaf;
use super::numbers::{LISTED, TEXTURE_SIDE};
use super::textures::{sampler_keys, texel_format};
use crate::draft::text::{key, list, quoted};
use crate::draft::{Knob, Scope};
use crate::emitter::reflection::{
    Access, Block, Dimension, ImageType, Member, Numeric, PipelineKind, PushConstants, Resource, ResourceKind, Stage,
    Type,
};
use crate::emitter::spirv::MembersUsed;
use crate::texel::Named;

/// The most elements of an array of descriptors that are bound, unless the code picks others with constants.
const BOUND_ELEMENTS: u32 = 16;

fn has_names(block: &Block) -> bool {
    Leaf::all_of(block).iter().all(|leaf| !leaf.member.name.is_empty())
}

impl<'p> Guesser<'p> {
    pub(super) fn push_constants(&mut self, push: &'p PushConstants) {
        if !has_names(&push.block) {
            let contents = self.contents(&push.block, Some(None));
            let choices = contents.variants().map(|keys| format!("{{ {} }}", keys.join(", ")));
            return self.add(Knob::new(Scope::Draw, "bind.push_constants", choices));
        }
        let stages = self.stages.iter().filter(|stage| push.stages.contains(&stage.interface.stage));
        let uses = stages.flat_map(|stage| &stage.push_constant_members).collect();
        let prefix = push.instance.clone();
        self.uniforms(&Uniforms { block: &push.block, slot: None, element: 0, dimensions: 0, prefix, uses });
    }

    pub(super) fn resource(&mut self, resource: &'p Resource) {
        let slot = (resource.set, resource.binding);
        let elements = self.elements(resource);
        if let ResourceKind::UniformBuffer(block) = &resource.kind
            && has_names(block)
        {
            for element in elements {
                // As the code and the audit spell it, so that what the audit leaves unproved finds its knob.
                let prefix = match &resource.instance {
                    Some(instance) => Some(resource.element_name(element).replacen(&resource.name, instance, 1)),
                    None => (!resource.array.is_empty()).then(|| resource.element_name(element)),
                };
                let dimensions = resource.array.len();
                let uses = self.uses(resource);
                self.uniforms(&Uniforms { block, slot: Some(slot), element, dimensions, prefix, uses });
            }
        } else if resource.name.is_empty() || self.has_unlike_namesake(resource) {
            let mut each: Vec<_> =
                (0..resource.count().max(elements.len() as u32)).map(|_| self.descriptor(resource, "")).collect();
            let choices = if each.len() == 1 {
                each.remove(0)
            } else {
                vec![list(each.into_iter().filter_map(|it| it.into_iter().next()))]
            };
            self.add(
                Knob::new(Scope::Draw, format!("bind.\"{}:{}\"", slot.0, slot.1), choices).setting(&resource.label()),
            );
        } else {
            for name in elements.into_iter().map(|element| resource.element_name(element)) {
                let key = format!("bind.{}", key(&name));
                if self.knobs.iter().all(|knob| knob.key != key) {
                    let choices = self.descriptor(resource, &name);
                    self.add(Knob::new(Scope::Draw, key, choices).setting(&name));
                }
            }
        }
    }

    /// Whether a bind by its name would also reach another kind of descriptor, and so might read what that writes.
    fn has_unlike_namesake(&self, resource: &Resource) -> bool {
        self.reflection.resources.iter().any(|other| {
            other.name == resource.name
                && (other.set, other.binding) != (resource.set, resource.binding)
                && other.kind.noun() != resource.kind.noun()
        })
    }

    /// What each stage refers to in it.
    fn uses(&self, resource: &Resource) -> Vec<&'p MembersUsed> {
        let stages = self.stages.iter().filter(|stage| resource.stages.contains(&stage.interface.stage));
        let declared = stages.flat_map(|stage| stage.resources.iter().zip(&stage.resource_members));
        declared
            .filter(|(own, _)| (own.set, own.binding) == (resource.set, resource.binding))
            .map(|(_, used)| used)
            .collect()
    }

    fn elements(&self, resource: &Resource) -> Vec<u32> {
        let count = Some(resource.count()).filter(|count| (1..=BOUND_ELEMENTS).contains(count)).unwrap_or(LISTED);
        let picked =
            self.uses(resource).into_iter().flat_map(|used| used.indices(&[0])).filter_map(|it| it.first().copied());
        let further = picked.filter(|element| resource.array.len() == 1 && *element >= count);
        (0..count).chain(std::collections::BTreeSet::from_iter(further)).collect()
    }

    /// The tables to choose from for one element.
    fn descriptor(&mut self, resource: &Resource, name: &str) -> Vec<String> {
        let slot = (resource.set, resource.binding);
        let access = resource.kind.access();
        vec![match &resource.kind {
            ResourceKind::UniformBuffer(block) | ResourceKind::StorageBuffer { block, .. } => {
                let contents = self.contents(block, Some(Some(slot)));
                format!("{{ buffer = {} }}", self.buffer(name, &contents, access))
            }
            ResourceKind::UniformTexelBuffer(image) | ResourceKind::StorageTexelBuffer { image, .. } => {
                let element = Box::new(Type::Numeric(Numeric::vector(image.sampled, 4)));
                let texels =
                    Member::new("texels", Type::Array { element, length: None, stride: 4 * image.sampled.size() });
                let contents = self.contents(&Block { size: 0, members: vec![texels] }, None);
                let format = texel_format(image).map_or("rgba32f".into(), Named::name);
                format!("{{ buffer = {}, format = \"{format}\" }}", self.buffer(name, &contents, access))
            }
            ResourceKind::StorageImage { image, .. } => {
                format!("{{ texture = {} }}", self.storage_image(name, image, access))
            }
            ResourceKind::InputAttachment(image) => self.feeder.output(image),
            ResourceKind::CombinedImageSampler(image) | ResourceKind::SampledImage(image) if image.multisampled => {
                self.feeder.output(image)
            }
            ResourceKind::CombinedImageSampler(image) => return self.sampled(name, image, true),
            ResourceKind::SampledImage(image) => return self.sampled(name, image, false),
            ResourceKind::Sampler => {
                let pairs = self.program.modules.iter().flat_map(|module| &module.needs.sampled_pairs);
                let textures: Vec<_> =
                    pairs.filter(|[_, sampler]| *sampler == slot).map(|[texture, _]| *texture).collect();
                let sampled = self.reflection.resources.iter().filter(|it| textures.contains(&(it.set, it.binding)));
                let images: Vec<_> = sampled.filter_map(|it| it.kind.image()).collect();
                let keys =
                    sampler_keys(images.iter().any(|it| it.shadow), images.iter().all(|it| it.sampled.is_float()));
                // Two samplers must differ, for a swap of them to show.
                let others =
                    ["filter = \"linear\", wrap = \"mirror\"", "filter = \"nearest\"", "compare = \"less_or_equal\""];
                return [keys.as_str()]
                    .into_iter()
                    .chain(others)
                    .map(|keys| format!("{{ sampler = {{ {keys} }} }}"))
                    .collect();
            }
            ResourceKind::AccelerationStructure => format!("{{ structure = {} }}", self.structure(name)),
        }]
    }

    /// Adds a `[texture]` table, and gives its quoted name.
    fn storage_image(&mut self, input: &str, image: &ImageType, access: Access) -> String {
        let name = self.fresh_name(input, "image");
        let mut shared = Vec::from_iter(texel_format(image).map(|format| format!("format = \"{}\"", format.name())));
        if access != Access::Read && self.reflection.pipeline() != PipelineKind::Graphics {
            shared.push("golden = true".into());
        }
        let is_plain = image.dimension == Dimension::D2 && !image.arrayed;
        let side = if self.reflection.pipeline() == PipelineKind::Compute { TEXTURE_SIDE } else { self.side };
        shared.extend(is_plain.then(|| format!("size = [{side}, {side}]")));
        let pictures = if access == Access::Write && is_plain { vec![Vec::new()] } else { self.stored(image) };
        let choices = pictures.into_iter().map(|picture| [picture, shared.clone()].concat().join("\n"));
        self.add(Knob::new(Scope::Table, format!("texture.{name}"), choices).setting(input));
        quoted(&name)
    }

    /// Adds a `[[structure]]` table, and gives its quoted name.
    fn structure(&mut self, input: &str) -> String {
        let name = self.fresh_name(input, "world");
        let shapes: &[&str] = match self.reflection.stage(Stage::Intersection) {
            Some(_) => &["boxes = [[-1, -1, -1, 1, 1, 1]]"],
            None => &["mesh = \"cube\"", "mesh = \"quad\""],
        };
        let places =
            ["rotate = [25, 35, 0], scale = 0.55", "translate = [0.3, 0.4, 1.3], rotate = [25, 35, 0], scale = 0.3"];
        let opacity = if self.reflection.stage(Stage::AnyHit).is_some() { "\nopaque = false" } else { "" };
        let choices =
            shapes.iter().flat_map(|shape| places.map(|place| format!("{shape}\ntransform = {{ {place} }}{opacity}")));
        self.add(Knob::new(Scope::Table, format!("[structure.{name}]"), choices).setting(input));
        quoted(&name)
    }
}
