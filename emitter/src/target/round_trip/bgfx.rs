//! Feeds the SPIR-V in bgfx packages from the packages' own tables, as bgfx would.

use std::collections::HashMap;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::{attach, unpublished};
use crate::reflection::{MatrixLayout, Member, Reflection, ResourceKind, Scalar, Stage, Type};
use crate::target::bgfx::{FIRST_RESOURCE, Package, Record, Renderer, SAMPLER_SHIFT};
use crate::target::editor::{Editor, Global};
use crate::target::passes::{self, Clip};
use crate::target::slots::bgfx::{BGFX_ATTRIBUTES, rows};
use crate::target::{Descriptor, Slots};
use crate::{Diagnostic, spirv};

/// Also lays the blocks of `reflection` out as the packages say.
pub(super) fn from_packages(
    bytes: &[Vec<u8>],
    slots: &Slots,
    reflection: &mut Reflection,
) -> Result<Vec<Editor>, Diagnostic> {
    let packages: Vec<_> =
        bytes.iter().map(|bytes| Package::from_bytes(bytes, Renderer::Spirv)).collect::<Result<_, _>>()?;
    if packages.windows(2).any(|pair| pair[0].hashes[1] != pair[1].hashes[0]) {
        return Err(Diagnostic::new("bgfx would not link the packages: the hashes of their varyings differ"));
    }
    lay_out_blocks(&packages, slots, reflection)?;
    let editor = |package: &Package| {
        let mut editor = Editor::from_words(&spirv::words_from_bytes(&package.payload)?, package.stage, "main")?;
        for global in editor.resources() {
            let binding = editor.descriptor(global).map_or(0, |descriptor| descriptor.binding.0);
            if binding == u32::from(package.stage == Stage::Fragment) {
                feed_uniforms(&mut editor, global, slots)?;
                continue;
            }
            let is_sampler = editor.declaration(global.ty).op == Op::TypeSampler;
            let register =
                binding.checked_sub(if is_sampler { SAMPLER_SHIFT } else { 0 }).filter(|&at| at >= FIRST_RESOURCE);
            let slot = (package.records.iter())
                .find(|record| record.kind & 0x0F <= Record::STORAGE && Some(record.register.into()) == register)
                .and_then(|record| slots.resources.iter().find(|slot| slot.identifier.as_ref() == Some(&record.name)))
                .ok_or_else(|| unpublished(format_args!("binding {binding}"), &editor))?;
            attach(&mut editor, global, slot.descriptor, reflection)?;
        }
        if package.stage == Stage::Vertex {
            feed_attributes(&mut editor, package, slots)?;
            // bgfx's viewport.
            passes::convert_clip_space(&mut editor, Clip::NegateY)?;
        }
        Ok(editor)
    };
    packages.iter().map(editor).collect()
}

/// Each block of the source becomes a copy of bgfx's one block, with only its own members filled.
fn lay_out_blocks(packages: &[Package], slots: &Slots, reflection: &mut Reflection) -> Result<(), Diagnostic> {
    let mut offsets = HashMap::new();
    for record in
        packages.iter().flat_map(|package| &package.records).filter(|record| record.kind & 0x0F > Record::STORAGE)
    {
        if offsets.insert(&record.name, record.register).is_some_and(|other| other != record.register) {
            return Err(Diagnostic::new(format!("the packages have `{}` at two offsets", record.name)));
        }
    }
    let size = packages.iter().map(|package| u32::from(package.uniform_bytes)).max().unwrap_or(0);
    for resource in &mut reflection.resources {
        let descriptor = Some(Descriptor::of(resource));
        let ResourceKind::UniformBuffer(block) = &mut resource.kind else { continue };
        block.size = size;
        let uniforms = slots.uniforms.iter().filter(|uniform| uniform.descriptor == descriptor);
        for (member, uniform) in block.members.iter_mut().zip(uniforms) {
            widen(member);
            // Rows do not show which fields of a struct the code reads, so none has to be set.
            member.initializer.get_or_insert_default();
            // A scene may set what no stage reads: that goes past the end.
            member.offset = offsets.get(&uniform.identifier).map_or(block.size, |&offset| offset.into());
            block.size = block.size.max(member.offset + uniform.bytes());
        }
    }
    Ok(())
}

/// Gives each scalar, vector and matrix column a row of floats.
fn widen(member: &mut Member) {
    fn widen_type(ty: &mut Type) {
        match ty {
            Type::Numeric(numeric) => numeric.scalar = Scalar::F32,
            Type::Array { element, stride, .. } => {
                *stride = 16 * rows(element).unwrap_or(0);
                widen_type(element);
            }
            Type::Struct { members, .. } => {
                let mut next = 0;
                for member in members {
                    member.offset = next;
                    next += 16 * rows(&member.ty).unwrap_or(0);
                    widen(member);
                }
            }
        }
    }
    member.matrix = member.matrix.map(|_| MatrixLayout { stride: 16, row_major: false });
    widen_type(&mut member.ty);
}

/// Reads each member of bgfx's block from the buffer of the block that it came from.
fn feed_uniforms(editor: &mut Editor, block: Global, slots: &Slots) -> Result<(), Diagnostic> {
    let mut variables = HashMap::new();
    editor.rewrite(|editor, mut inst| {
        if inst.is_access_chain() && inst.get(2) == block.id {
            let name = editor.name(block.ty, editor.constant(inst.get(3)));
            let descriptor = (slots.uniforms.iter().find(|uniform| uniform.identifier == name))
                .and_then(|uniform| uniform.descriptor)
                .ok_or_else(|| unpublished(format_args!("the uniform `{name}`"), editor))?;
            inst.words[2] = *variables.entry(descriptor).or_insert_with(|| {
                let variable = editor.add_variable(StorageClass::Uniform, block.ty, "");
                editor.bind(variable, descriptor.set.0, descriptor.binding.0);
                variable
            });
        }
        editor.code.push(inst);
        Ok(())
    })?;
    editor.remove_variable(block.id);
    Ok(())
}

fn feed_attributes(editor: &mut Editor, package: &Package, slots: &Slots) -> Result<(), Diagnostic> {
    let known = |id: &u16| BGFX_ATTRIBUTES.iter().find(|known| known.1 == *id).map(|known| known.0.to_owned());
    // The rows of instance data follow the attributes that bgfx knows, whatever else the package lists.
    let first_instanced = package.attributes.iter().filter_map(known).count() as u32;
    for (input, (location, _)) in editor.located(StorageClass::Input) {
        let fed = match location.checked_sub(first_instanced) {
            Some(row) => Some(format!("i_data{row}")),
            None => package.attributes.get(location as usize).and_then(known),
        };
        let slot = slots.attributes.iter().find(|slot| Some(&slot.semantic) == fed.as_ref());
        let slot = slot.ok_or_else(|| unpublished(format_args!("an attribute at location {location}"), editor))?;
        editor.decorate(input.id, None, Decoration::Location, Some(&[slot.location.0]));
    }
    Ok(())
}
