//! `BIND` and `VERTEX_DATA`.

use ash::vk::DescriptorType as Type;

use super::model::{Binding, Part, Pipeline, VertexData};
use super::{Script, Table};
use crate::emitter::reflection::Location;
use crate::formats::script::{Element, Result, Words};
use crate::scene::SamplerState;

const TYPES: [(&str, Type); 9] = [
    ("uniform", Type::UNIFORM_BUFFER),
    ("storage", Type::STORAGE_BUFFER),
    ("uniform_dynamic", Type::UNIFORM_BUFFER_DYNAMIC),
    ("storage_dynamic", Type::STORAGE_BUFFER_DYNAMIC),
    ("uniform_texel_buffer", Type::UNIFORM_TEXEL_BUFFER),
    ("storage_texel_buffer", Type::STORAGE_TEXEL_BUFFER),
    ("storage_image", Type::STORAGE_IMAGE),
    ("sampled_image", Type::SAMPLED_IMAGE),
    ("combined_image_sampler", Type::COMBINED_IMAGE_SAMPLER),
];

/// Takes one name, or for an array all that come before the next keyword.
fn names<T>(table: &Table<T>, words: &mut Words, array: bool) -> Result<Vec<usize>> {
    let mut found = vec![table.find(words)?];
    while array && !matches!(words.peek(), None | Some("AS" | "DESCRIPTOR_SET")) {
        found.push(table.find(words)?);
    }
    Ok(found)
}

fn slot(words: &mut Words) -> Result<(u32, u32)> {
    words.expect("DESCRIPTOR_SET")?;
    let set = words.integer()?;
    words.expect("BINDING")?;
    Ok((set, words.integer()?))
}

impl Script<'_> {
    pub(super) fn bind(&self, pipeline: &mut Pipeline, words: &mut Words) -> Result<()> {
        let kind = words.word("what to bind")?;
        let array = kind.ends_with("_ARRAY");
        let (slot, binding) = match kind {
            "SAMPLER" | "SAMPLER_ARRAY" => {
                let samplers = names(&self.samplers, words, array)?;
                (slot(words)?, Binding::Samplers(samplers.iter().map(|&index| self.samplers.items[index]).collect()))
            }
            "BUFFER" | "BUFFER_ARRAY" => {
                let buffers = names(&self.buffers, words, array)?;
                words.expect("AS")?;
                if !array && self.bind_without_slot(pipeline, buffers[0], words)? {
                    return Ok(());
                }
                self.buffer_binding(&buffers, words)?
            }
            "ACCELERATION_STRUCTURE" => {
                let structure = self.top_levels.items[self.top_levels.find(words)?];
                (slot(words)?, Binding::Structure(structure))
            }
            _ => {
                return Err(words.unknown(
                    "thing to bind",
                    ["ACCELERATION_STRUCTURE", "BUFFER", "BUFFER_ARRAY", "SAMPLER", "SAMPLER_ARRAY"],
                ));
            }
        };
        pipeline.bindings.insert(slot, words.statement().with(binding));
        Ok(())
    }

    fn base_mip(&self, buffer: usize, words: &mut Words) -> Result<u32> {
        let buffer = &self.buffers.items[buffer];
        let level = words.option("BASE_MIP_LEVEL")?.unwrap_or(0);
        if level >= buffer.mips {
            return words.fail(format!("`{}` has only {} levels", buffer.name, buffer.mips));
        }
        Ok(level)
    }

    /// Takes the rest of the binding of an attachment or of push constants, if this is one.
    fn bind_without_slot(&self, pipeline: &mut Pipeline, buffer: usize, words: &mut Words) -> Result<bool> {
        if words.eat("color") {
            words.expect("LOCATION")?;
            let location = Location(words.integer()?);
            if pipeline.colors.iter().any(|(&at, attached)| at == location || attached.0 == buffer) {
                return words.fail("the pipeline already has this colour buffer, or one at this location");
            }
            pipeline.colors.insert(location, (buffer, self.base_mip(buffer, words)?));
        } else if words.eat("depth_stencil") {
            if pipeline.depth_stencil.replace(buffer).is_some() {
                return words.fail("the pipeline already has a depth and stencil buffer");
            }
        } else if words.eat("resolve") {
            pipeline.resolves.push(buffer);
        } else if words.eat("push_constant") {
            pipeline.push_constants = Some(words.statement().with(buffer));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn buffer_binding(&self, buffers: &[usize], words: &mut Words) -> Result<((u32, u32), Binding)> {
        let ty = words.choice("buffer type", &TYPES)?;
        let mut sampler = SamplerState::default();
        if ty == Type::COMBINED_IMAGE_SAMPLER {
            words.expect("SAMPLER")?;
            sampler = self.samplers.items[self.samplers.find(words)?];
        }
        let slot = slot(words)?;
        let is_image = matches!(ty, Type::STORAGE_IMAGE | Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER);
        let base_mip = if is_image { self.base_mip(buffers[0], words)? } else { 0 };
        let mut parts: Vec<_> = buffers.iter().map(|&buffer| Part { buffer, ..Part::default() }).collect();
        let is_dynamic = matches!(ty, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC);
        if is_dynamic {
            words.expect("OFFSET")?;
            for part in &mut parts {
                part.dynamic_offset = Some(words.integer()?);
            }
        }
        let has_range = is_dynamic || matches!(ty, Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER);
        if has_range && words.eat("DESCRIPTOR_OFFSET") {
            for part in &mut parts {
                part.offset = words.integer::<u32>()?.into();
            }
        }
        if has_range && words.eat("DESCRIPTOR_RANGE") {
            for part in &mut parts {
                part.range = if words.eat("-1") { None } else { Some(words.positive()?.into()) };
            }
        }
        Ok((slot, Binding::Buffers { ty, parts, base_mip, sampler }))
    }

    pub(super) fn vertex_data(&self, pipeline: &mut Pipeline, words: &mut Words) -> Result<()> {
        let buffer = self.buffers.find(words)?;
        words.expect("LOCATION")?;
        let location = Location(words.integer()?);
        if pipeline.vertex_data.iter().any(|data| data.location == location) {
            return words.fail("the pipeline already has vertex data at this location");
        }
        let declared = &self.buffers.items[buffer];
        let mut format = declared.format;
        let mut natural_stride = declared.element.stride;
        let mut offset = 0;
        let mut stride = None;
        let mut per_instance = false;
        while let Some(option) = words.take() {
            match option {
                "RATE" => per_instance = words.choice("rate", &[("vertex", false), ("instance", true)])?,
                "OFFSET" => offset = words.integer()?,
                "STRIDE" => stride = Some(words.positive()?),
                "FORMAT" => {
                    let named = words.named("format")?;
                    (format, natural_stride) = (Some(named), Element::texel(named).stride);
                }
                _ => return Err(words.unknown("vertex data option", ["RATE", "OFFSET", "STRIDE", "FORMAT"])),
            }
        }
        let Some(format) = format else { return words.fail("vertex data of this type needs a `FORMAT`") };
        let stride = stride.unwrap_or(natural_stride as u32);
        let data = VertexData { buffer, location, format, offset, stride, per_instance };
        pipeline.vertex_data.push(words.statement().with(data));
        Ok(())
    }
}
