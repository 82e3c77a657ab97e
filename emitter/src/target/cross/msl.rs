//! Metal Shading Language, with the slots that [`Slots`] publishes.

use std::collections::HashSet;

use rspirv::spirv::Op;
use spirv_cross2::compile::msl::{BindTarget, CompilerOptions, MslVersion, ResourceBinding};
use spirv_cross2::{Compiler, Module, targets};

use super::{StageText, Translation, model, prepare, refusal, to_direct3d_clip_space};
use crate::stack::with_room;
use crate::target::editor::Editor;
use crate::target::names::is_metal_word;
use crate::target::{ClipY, Slots, Target, passes};
use crate::{Diagnostic, Program};

/// Functions and templates that SPIRV-Cross writes, and GLSL leaves to the user.
const CALLED: &str = "array as_type atan2 clz ctz dfdx dfdy discard_fragment extract_bits insert_bits main0 mulhi \
    popcount powr reverse_bits rint rsqrt select";

/// Translates to MSL 2.3, or 3.1 for atomics on images. An error says what MSL cannot express.
pub fn msl(program: &Program, clip_y: ClipY) -> Result<Translation, Diagnostic> {
    let (slots, mut editors) = prepare(program, Target::Msl)?;
    to_direct3d_clip_space(&mut editors, &program.reflection, clip_y)?;
    let stage = |editor: &mut Editor| {
        passes::name_instances(editor);
        Ok(StageText { stage: editor.stage, text: msl_text(editor, &slots, "main0", Target::Msl)? })
    };
    let stages = editors.iter_mut().map(stage).collect::<Result<_, Diagnostic>>()?;
    Ok(Translation { slots, stages })
}

pub(in crate::target) fn msl_text(
    editor: &mut Editor,
    slots: &Slots,
    entry_point: &str,
    target: Target,
) -> Result<String, Diagnostic> {
    avoid_reserved(editor);
    let translate = || {
        let mut compiler = Compiler::<targets::Msl>::new(Module::from_words(&editor.finish()))?;
        compiler.rename_entry_point("main", entry_point, model(editor.stage))?;
        for slot in &slots.resources {
            let from = slot.descriptor.map_or(ResourceBinding::PushConstantBuffer, |at| {
                ResourceBinding::from_qualified(at.set.0, at.binding.0)
            });
            let [buffer, texture, sampler] = [slot.buffer, slot.texture, slot.sampler].map(Option::unwrap_or_default);
            compiler.add_resource_binding(
                model(editor.stage),
                from,
                &BindTarget { buffer, texture, sampler, count: None },
            )?;
        }
        let mut options = CompilerOptions::default();
        // Before 3.1 each such image would need a buffer that shares its memory.
        let has_image_atomics = editor.code.iter().any(|inst| inst.op == Op::ImageTexelPointer);
        options.version = if has_image_atomics { MslVersion::new(3, 1, 0) } else { MslVersion::new(2, 3, 0) };
        options.texture_buffer_native = true;
        Ok(compiler.compile(&options)?.to_string())
    };
    let text = with_room(translate).map_err(|error| refusal(target, editor.stage, error))?;
    match repeated_slot(&text) {
        Some(slot) => Err(target.cannot_express(format_args!("two resources at [[{slot})]]"))),
        None => Ok(text),
    }
}

/// Aliased textures would share one, and so could a buffer that SPIRV-Cross adds.
fn repeated_slot(text: &str) -> Option<&str> {
    let attributes = text.split("[[").filter_map(|rest| Some(rest.split_once(')')?.0));
    let mut slots = attributes.filter(|it| ["buffer(", "texture(", "sampler("].iter().any(|kind| it.starts_with(kind)));
    let mut seen = HashSet::new();
    slots.find(|slot| !seen.insert(*slot))
}

/// A user's own `rsqrt` would otherwise be called for `inversesqrt`, and a variable `float2` hide the type.
///
/// Metal's library has many functions and types, all in lower case, and any of them would be ambiguous.
fn avoid_reserved(editor: &mut Editor) {
    let functions = editor.code.iter().filter(|inst| inst.op == Op::Function).map(|inst| inst.get(1));
    let functions: HashSet<u32> = functions.filter(|&id| id != editor.entry).collect();
    let is_exposed = |&(id, name): &(u32, &str)| {
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && !name.starts_with("gl_")
            && (functions.contains(&id) || editor.declaration(id).op == Op::TypeStruct)
    };
    let exposed: Vec<_> = editor.names().filter(is_exposed).map(|(id, name)| (id, name.to_owned())).collect();
    for (id, name) in exposed {
        editor.rename(id, None, &format!("{}_", name.split('(').next().unwrap_or_default()));
    }
    for (name, is_member) in editor.names_mut() {
        // glslang puts the types of a function's parameters after its name.
        let word = name.split('(').next().unwrap_or_default();
        if is_metal_word(word) || !is_member && CALLED.split(' ').any(|called| called == word) {
            name.insert(word.len(), '_');
        }
    }
}
