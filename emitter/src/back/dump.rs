//! Writes a reflection as the lines of `--emit dump`.

use crate::front::shader::RENDER_MODES;
use crate::link::Declared;
use crate::reflection::{Member, Reflection, Resource, ResourceKind, Type};

/// The lines that open a program.
pub(crate) fn program(reflection: &Reflection) -> Vec<String> {
    let modes = RENDER_MODES.iter().filter(|(_, mode)| reflection.render_modes.contains(mode));
    let modes: Vec<_> = modes.map(|(name, _)| *name).collect();
    let mut lines = vec![format!("program {}", reflection.program)];
    lines.extend((!modes.is_empty()).then(|| format!("render_mode {}", modes.join(", "))));
    lines
}

/// The lines of one variant.
pub(crate) fn variant(reflection: &Reflection, declared: &Declared) -> Vec<String> {
    let mut lines = match &reflection.variant {
        Some(name) => vec![format!("variant {name}"), format!("  define {name}")],
        None => vec!["variant (base)".to_owned()],
    };
    let placed = |kind: &str, Member { name, ty, offset, .. }: &Member| {
        format!("    {kind} {} offset={offset}", typed(ty, name))
    };
    for structure in &declared.structs {
        lines.push(format!("  struct {} size={} align=16", structure.name, structure.size.next_multiple_of(16)));
        lines.extend(structure.fields.iter().map(|field| placed("field", field)));
    }
    for Resource { name, array, unit, kind, .. } in &reflection.resources {
        match kind {
            ResourceKind::UniformBuffer(block) if name == Resource::GLOBALS => {
                lines.extend(
                    block.members.iter().map(|member| format!("  uniform {}", typed(&member.ty, &member.name))),
                );
            }
            ResourceKind::UniformBuffer(block) => {
                let (members, base, stride, batch) = match block.members.split_last() {
                    Some((Member { name: last, ty: Type::Array { element, stride, .. }, offset, .. }, before))
                        if declared.batched_blocks.contains(name) =>
                    {
                        let line = format!("    member {} offset={offset}", typed(element, &format!("{last}[*]")));
                        (before, *offset, *stride, Some(line))
                    }
                    _ => (&block.members[..], block.size, 0, None),
                };
                lines.push(format!("  block {name} baseSize={} instanceStride={stride}", base.next_multiple_of(16)));
                lines.extend(members.iter().map(|member| placed("member", member)).chain(batch));
            }
            ResourceKind::CombinedImageSampler(_) => {
                let sizes: String = array.iter().map(|size| format!("[{size}]")).collect();
                lines.push(format!("  texture {name}{sizes} unit={}", unit.map_or(-1, i64::from)));
            }
            _ => {}
        }
    }
    lines.extend(reflection.attributes().iter().map(|attribute| {
        let is_located = declared.located_attributes.contains(&attribute.name);
        let location = if is_located { i64::from(attribute.location.0) } else { -1 };
        format!("  attribute {} location={location}", typed(&attribute.ty, &attribute.name))
    }));
    lines
}

/// `vec4 name[2]`.
fn typed(ty: &Type, name: &str) -> String {
    let ty = ty.to_string();
    let (element, sizes) = ty.split_at(ty.find('[').unwrap_or(ty.len()));
    format!("{element} {name}{sizes}")
}
