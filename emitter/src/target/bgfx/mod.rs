//! Shader packages for bgfx's SPIR-V, ESSL and Metal renderers.

mod package;

use rspirv::spirv::{Decoration, ExecutionMode, Op, StorageClass};

pub use package::{Package, Record, Renderer, varying_hash};

use super::cross::{self, check_names_survive};
use super::editor::Editor;
use super::passes::{self, Gathering};
use super::slots::bgfx::{BGFX_ATTRIBUTES, instance_row, predefined};
use super::{ClipY, Descriptor, Slot, Slots, Target, UniformSlot};
use crate::reflection::{Access, Binding, Dimension, Reflection, ResourceKind, Set, Stage};
use crate::{Diagnostic, Program, spirv};

/// In a SPIR-V payload, stage N is a texture or storage resource at binding N + 2, after the two
/// uniform blocks, and a sampler 16 further on.
pub(super) const FIRST_RESOURCE: u32 = 2;
pub(super) const SAMPLER_SHIFT: u32 = 16;

/// A binding that no program uses, for the uniform block on its way to Metal.
const METAL_UNIFORMS: u32 = 1 << 30;

/// The id of an attribute that is not one of bgfx's, such as instance data.
const OTHER_ATTRIBUTE: u16 = 0xFFFF;

/// Packages each stage of a program for one renderer. An error says what bgfx cannot express.
///
/// [`Slots::new`] gives the names by which to set its uniforms, textures and attributes.
pub fn packages(program: &Program, renderer: Renderer, clip_y: ClipY) -> Result<Vec<Package>, Diagnostic> {
    let (slots, mut editors) = cross::prepare(program, Target::Bgfx)?;
    if !program.reflection.specialization_constants.is_empty() {
        return Err(Target::Bgfx.cannot_express("specialization constants"));
    }
    let hash = passes::name_varyings_alike(&mut editors).first().map_or(0, |names| varying_hash(names));
    let mut packages = Vec::new();
    for editor in &mut editors {
        let stage = editor.stage;
        passes::zero_base_instance(editor)?;
        let mut records = resource_records(editor, &program.reflection, &slots, renderer);
        let gathering = match renderer {
            Renderer::Essl => Gathering::Loose,
            Renderer::Spirv => Gathering::Block { binding: u32::from(stage == Stage::Fragment) },
            Renderer::Metal => Gathering::Packed { binding: METAL_UNIFORMS },
        };
        let resources = editor.resources();
        let values = passes::gather_uniforms(editor, &slots.uniforms, gathering)?;
        if renderer == Renderer::Spirv {
            let slot_of = |editor: &Editor, global| {
                slots.of(editor.descriptor(global)).filter(|_| editor.declaration(global.id).op == Op::Variable)
            };
            for global in resources {
                if let Some(number) = slot_of(editor, global).and_then(|slot| slot.texture.or(slot.storage)) {
                    editor.bind(global.id, 0, FIRST_RESOURCE + number);
                }
            }
            for (texture, sampler) in passes::split_samplers(editor)? {
                editor.bind(
                    sampler,
                    0,
                    editor.decoration(texture, None, Decoration::Binding).unwrap_or(0) + SAMPLER_SHIFT,
                );
            }
        }
        let end = values.last().map_or(0, |(uniform, offset)| offset + uniform.bytes());
        let uniform_bytes = u16::try_from(end).map_err(|_| Target::Bgfx.cannot_express("64 KiB of uniforms"))?;
        records.splice(0..0, values.iter().map(|&(uniform, offset)| value_record(uniform, offset, renderer)));
        if let Some(record) = records.iter().find(|record| record.name.len() > 255) {
            return Err(
                Target::Bgfx.cannot_express(format_args!("the name `{}`, which is over 255 bytes", record.name))
            );
        }
        if stage == Stage::Fragment && renderer != Renderer::Essl {
            records.iter_mut().for_each(|record| record.kind |= Record::FRAGMENT);
        }
        packages.push(Package {
            renderer,
            stage,
            hashes: [if stage == Stage::Fragment { hash } else { 0 }, if stage == Stage::Vertex { hash } else { 0 }],
            records,
            workgroup: if renderer == Renderer::Metal { workgroup(editor) } else { [0; 3] },
            payload: Vec::new(),
            attributes: rename_attributes(editor, &slots),
            uniform_bytes,
        });
    }
    for (package, payload) in packages.iter_mut().zip(payloads(program, &mut editors, &slots, renderer, clip_y)?) {
        if renderer != Renderer::Spirv {
            let values = package.records.iter().filter(|record| record.kind & 0x0F > Record::STORAGE);
            check_names_survive(
                &String::from_utf8_lossy(&payload),
                values.map(|record| record.name.as_str()),
                Target::Bgfx,
            )?;
        }
        package.payload = payload;
    }
    Ok(packages)
}

/// A warning if the program has integer uniforms, since bgfx can set them only as floats.
pub fn integer_warning(program: &Program) -> Option<Diagnostic> {
    let uniforms = Slots::new(&program.reflection, Target::Bgfx).ok()?.uniforms;
    let integers = uniforms.iter().filter(|uniform| uniform.has_integers);
    let names: Vec<_> = integers.map(|uniform| format!("`{}`", uniform.identifier)).collect();
    let message = format!(
        "bgfx sets integers as floats, so a value past {} would be rounded in {} of `{}`",
        UniformSlot::MAX_EXACT_INTEGER,
        names.join(", "),
        program.reflection.program
    );
    let warning = Diagnostic::new(message).help("pass a seed or a bit mask as two halves of 16 bits").warning();
    (!names.is_empty()).then_some(warning)
}

/// A warning for each uniform that has the name of one that bgfx fills, but not its type, and so gets another name.
pub fn renaming_warnings(program: &Program) -> Vec<Diagnostic> {
    let uniforms = Slots::new(&program.reflection, Target::Bgfx).map(|slots| slots.uniforms).unwrap_or_default();
    let warning = |uniform: &UniformSlot| {
        let name = uniform.identifier.strip_prefix("u_").filter(|name| predefined(name).is_some())?;
        let message = format!(
            "bgfx fills `{name}` itself, with another type, so that of `{}` is called `{}`",
            program.reflection.program, uniform.identifier
        );
        Some(Diagnostic::new(message).warning())
    };
    uniforms.iter().filter_map(warning).collect()
}

fn payloads(
    program: &Program,
    editors: &mut [Editor],
    slots: &Slots,
    renderer: Renderer,
    clip_y: ClipY,
) -> Result<Vec<Vec<u8>>, Diagnostic> {
    if renderer == Renderer::Essl {
        let stages = cross::essl::essl_texts(program, editors, slots, Target::Bgfx)?;
        return Ok(stages.into_iter().map(|stage| stage.text.into_bytes()).collect());
    }
    cross::to_direct3d_clip_space(editors, &program.reflection, clip_y)?;
    if renderer == Renderer::Spirv {
        return Ok(editors.iter().map(|editor| spirv::bytes_from_words(&editor.finish())).collect());
    }
    if editors.iter().flat_map(|editor| &editor.code).any(|inst| inst.op == Op::ArrayLength) {
        let error =
            Target::Bgfx.cannot_express("the length of a storage buffer, which its Metal renderer does not supply");
        return Err(error.help("pass the length in a uniform"));
    }
    // Stage N is Metal's texture N, sampler N or buffer N + 1; buffer 0 holds the uniforms.
    let metal = |slot: &Slot| {
        let number = slot.texture.or(slot.storage);
        Slot { buffer: number.map(|number| number + 1), texture: number, sampler: number, ..slot.clone() }
    };
    let uniforms = Slot {
        descriptor: Some(Descriptor { set: Set(0), binding: Binding(METAL_UNIFORMS) }),
        buffer: Some(0),
        ..Slot::default()
    };
    let slots = Slots { resources: slots.resources.iter().map(metal).chain([uniforms]).collect(), ..Slots::default() };
    editors
        .iter_mut()
        .map(|editor| Ok(cross::msl::msl_text(editor, &slots, "xlatMtlMain", Target::Bgfx)?.into_bytes()))
        .collect()
}

fn value_record(uniform: &UniformSlot, offset: u32, renderer: Renderer) -> Record {
    let (register, register_count) = match renderer {
        Renderer::Essl => (0, uniform.count),
        _ => (offset, uniform.kind.rows() * uniform.count),
    };
    Record {
        name: uniform.identifier.clone(),
        kind: uniform.kind as u8,
        count: uniform.count as u8,
        register: register as u16,
        register_count: register_count as u16,
        texture: [0; 2],
    }
}

/// The textures and storage resources that a stage uses. The others are removed, since bgfx
/// builds its layout from the records.
fn resource_records(editor: &mut Editor, reflection: &Reflection, slots: &Slots, renderer: Renderer) -> Vec<Record> {
    let named = editor.ids_in_code();
    let mut records = Vec::new();
    for global in editor.resources() {
        let descriptor = editor.descriptor(global);
        let resource = reflection.resources.iter().find(|resource| Some(Descriptor::of(resource)) == descriptor);
        let (Some(slot), Some(resource)) = (slots.of(descriptor), resource) else { continue };
        if !named.contains(&global.id) {
            editor.remove_variable(global.id);
            continue;
        }
        let read_only = if resource.kind.access() == Access::Read { Record::READ_ONLY } else { 0 };
        // The counts of storage records are `VkDescriptorType`s.
        let (kind, register_count) = match &resource.kind {
            ResourceKind::StorageBuffer { .. } => (Record::STORAGE | read_only, 7),
            ResourceKind::StorageImage { .. } => (Record::STORAGE | read_only, 3),
            kind if kind.image().is_some_and(|image| image.shadow) => (Record::SAMPLER | Record::COMPARISON, 0),
            _ => (Record::SAMPLER, 0),
        };
        let texture = resource.kind.image().map_or([0; 2], |image| {
            let component = match image.sampled {
                _ if image.shadow => 3,
                scalar if scalar.is_float() => 0,
                scalar => 2 - u8::from(scalar.is_signed()),
            };
            let dimension = match image.dimension {
                Dimension::Cube => 4,
                Dimension::D3 => 6,
                _ => 2,
            };
            [component, dimension + u8::from(image.arrayed)]
        });
        let name = slot.identifier.clone().unwrap_or_default();
        let register = (FIRST_RESOURCE + slot.texture.or(slot.storage).unwrap_or(0)) as u16;
        match renderer {
            Renderer::Essl if slot.texture.is_none() => {}
            Renderer::Essl => records.push(Record { name, count: 1, register_count: 1, ..Record::default() }),
            _ => records.push(Record { name, kind, count: 0, register, register_count, texture }),
        }
    }
    records.sort_by_key(|record| record.register);
    records
}

/// Gives the vertex inputs bgfx's names and locations, and returns the id at each location.
///
/// bgfx's Vulkan renderer feeds `i_dataN` at N locations past the last other attribute, whichever are declared.
fn rename_attributes(editor: &mut Editor, slots: &Slots) -> Vec<u16> {
    let inputs = editor.located(StorageClass::Input).into_iter().filter(|_| editor.stage == Stage::Vertex);
    let mut inputs: Vec<_> = inputs
        .filter_map(|(input, (location, _))| {
            let name = &slots.attributes.iter().find(|slot| slot.location.0 == location)?.semantic;
            let id = BGFX_ATTRIBUTES.iter().find(|(known, ..)| known == name).map_or(OTHER_ATTRIBUTE, |&(_, id, _)| id);
            Some((id, name, input.id))
        })
        .collect();
    inputs.sort();
    let mut ids: Vec<u16> = inputs.iter().map(|&(id, ..)| id).filter(|&id| id != OTHER_ATTRIBUTE).collect();
    let first_instanced = ids.len() as u32;
    for (place, &(_, name, variable)) in (0..).zip(&inputs) {
        let location = instance_row(name).map_or(place, |row| first_instanced + row);
        ids.resize(ids.len().max(location as usize + 1), OTHER_ATTRIBUTE);
        editor.rename(variable, None, name);
        editor.decorate(variable, None, Decoration::Location, Some(&[location]));
    }
    ids
}

fn workgroup(editor: &Editor) -> [u16; 3] {
    let size = editor.modes.iter().find_map(|mode| match (mode.op, ExecutionMode::from_u32(mode.get(1))) {
        (Op::ExecutionMode, Some(ExecutionMode::LocalSize)) => Some([2, 3, 4].map(|at| mode.get(at))),
        (Op::ExecutionModeId, Some(ExecutionMode::LocalSizeId)) => {
            Some([2, 3, 4].map(|at| editor.constant(mode.get(at)).unwrap_or(1)))
        }
        _ => None,
    });
    size.unwrap_or_default().map(|size| size as u16)
}
