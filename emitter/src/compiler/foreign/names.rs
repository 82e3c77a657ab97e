//! Gives resources the names that they have in the source, in place of each compiler's own.

use rspirv::spirv::StorageClass;

use super::draft::{Draft, Variable};
use super::respell::COUNTER;

/// Ends the name of a buffer's counter.
pub(super) const COUNT: &str = "@count";

/// The one member of a structured or byte-address buffer.
const DATA: &str = "@data";

/// The block of the loose uniforms.
const GLOBALS: &str = "$Globals";

/// What slangc puts after the name of a struct for each of its layouts.
const LAYOUTS: [&str; 6] = ["_std140", "_std430", "_natural", "_scalar", "_cbuffer", "_default"];

pub(super) fn is_resource(variable: &Variable) -> bool {
    use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
    matches!(variable.class, UniformConstant | Uniform | StorageBuffer | PushConstant)
}

pub(super) fn tidy_resources(draft: &mut Draft) {
    for (id, name) in draft.names() {
        let plain = LAYOUTS.iter().find_map(|layout| name.strip_suffix(layout));
        if let Some(plain) = plain.filter(|_| draft.members(id).is_some()) {
            draft.rename(&[id], plain);
        }
    }
    let names = draft.names();
    for variable in draft.variables().into_iter().filter(is_resource) {
        let name = variable.name.as_str();
        let counted = (name.strip_prefix("counter.var.").or_else(|| name.strip_suffix(COUNTER)))
            .or_else(|| name.strip_suffix(".counter"));
        let own_name = match counted {
            Some(buffer) => format!("{buffer}{COUNT}"),
            None if name == "globalParams" => GLOBALS.into(),
            None => name.strip_suffix(".elements").unwrap_or(name).into(),
        };
        draft.rename(&[variable.id], &own_name);
        let block = variable.element;
        if draft.members(block).is_none() {
            continue;
        }
        let block_name = names.get(&block).map_or("", String::as_str);
        // Buffers of one type share it, so each is known by its variable.
        let block_name = block_name.strip_prefix("type.PushConstant.").unwrap_or(block_name);
        draft.rename(&[block], if variable.class == StorageClass::PushConstant { block_name } else { "" });
        if counted.is_some() || draft.member_name(block, 0).is_none_or(|member| member == "__member0") {
            draft.rename(&[block, 0], DATA);
        }
    }
}

/// naga wraps a global in a block with no names. The block and its one member get the global's.
pub(super) fn name_wrappers(draft: &mut Draft) {
    let variables = draft.variables();
    for variable in variables.iter().filter(|variable| is_resource(variable)) {
        if draft.members(variable.element).is_some() && draft.member_name(variable.element, 0).is_none() {
            draft.rename(&[variable.element, 0], &variable.name);
        }
    }
}
