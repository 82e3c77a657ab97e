//! Compiles HLSL and ESSL back, and wires them up as Direct3D and OpenGL would.

use std::collections::HashMap;

use rspirv::spirv::{ImageFormat, Op};

use super::{attach, unpublished};
use crate::reflection::{Dialect, Reflection, Resource, Stage, Variable};
use crate::source::{SourceFile, Span};
use crate::target::cross::hlsl_text::{INPUTS, OUTPUTS, fields};
use crate::target::cross::{last_vertex_stage, pieces};
use crate::target::editor::{Editor, Global};
use crate::target::passes::{self, Clip};
use crate::target::{Descriptor, InterfaceSlot, Slots, StageText, Translation};
use crate::{ClipDepth, Code, Compiler, Diagnostic, Options, Program, ProgramSource, StageSource, spirv};

/// Vulkan has one range of bindings, so HLSL's `b`, `t`, `s` and `u` are moved this far apart.
const CLASS_SHIFT: u32 = 1000;
const CLASSES: [char; 4] = ['b', 't', 's', 'u'];

fn compile(
    reflection: &Reflection,
    stages: impl IntoIterator<Item = StageText>,
    (extension, code): (&str, fn(Span) -> Code),
    compiler: &Compiler,
    options: &Options,
) -> Result<Program, Diagnostic> {
    let name = reflection.program.clone();
    let source = |StageText { stage, text }| {
        StageSource::new(
            stage,
            code(SourceFile::new(format!("{name}.{}.{extension}", stage.extension()), &text).whole()),
        )
    };
    compiler.compile(&ProgramSource::Stages { stages: stages.into_iter().map(source).collect(), name }, options)
}

pub(super) fn from_hlsl(
    translation: &Translation,
    reflection: &Reflection,
    compiler: &Compiler,
) -> Result<Vec<Editor>, Diagnostic> {
    check_linkage(&translation.stages)?;
    let slots = &translation.slots;
    let stages: Vec<_> =
        translation.stages.iter().map(|stage| for_vulkan(stage, slots, reflection)).collect::<Result<_, _>>()?;
    let options = Options { direct3d_layout: true, ..Options::default() };
    let program = compile(reflection, stages, ("hlsl", Code::Hlsl), compiler, &options)?;
    let mut editors: Vec<_> = program.modules.iter().map(Editor::new).collect::<Result<_, _>>()?;
    for editor in &mut editors {
        for global in editor.resources() {
            let binding = editor.descriptor(global).map_or(0, |descriptor| descriptor.binding.0);
            let (class, register) = ((binding / CLASS_SHIFT) as usize % CLASSES.len(), binding % CLASS_SHIFT);
            let slot = (slots.resources.iter())
                .find(|slot| [slot.buffer, slot.texture, slot.sampler, slot.storage][class] == Some(register))
                .ok_or_else(|| unpublished(format_args!("register {}{register}", CLASSES[class]), editor))?;
            attach(editor, global, slot.descriptor, reflection)?;
            restore_image_format(editor, global, slot.descriptor, reflection)?;
        }
    }
    // Direct3D's viewport.
    if let Some(editor) = last_vertex_stage(&mut editors) {
        passes::convert_clip_space(editor, Clip::NegateY)?;
    }
    Ok(editors)
}

/// Direct3D takes a storage image's format from its view; the compilers leave it out, or guess one from its type.
fn restore_image_format(
    editor: &mut Editor,
    global: Global,
    at: Option<Descriptor>,
    reflection: &Reflection,
) -> Result<(), Diagnostic> {
    let resource = reflection.resources.iter().find(|resource| Some(Descriptor::of(resource)) == at);
    let Some(format) = resource.and_then(|resource| resource.kind.image()?.format.as_deref()) else { return Ok(()) };
    let ty = editor.element(global.ty);
    let mut image = editor.declaration(ty);
    if let (Op::TypeImage, Some(word)) = (image.op, image.words.get_mut(7)) {
        *word = spirv::image_format_number(format).unwrap_or(ImageFormat::Unknown as u32);
        editor.redeclare(ty, image);
    }
    Ok(())
}

/// The compilers ignore the numbers in semantics and the letters of registers, so both are
/// spelt out for them. SPIRV-Cross writes one declaration to a line.
fn for_vulkan(source: &StageText, slots: &Slots, reflection: &Reflection) -> Result<StageText, Diagnostic> {
    let mut text = String::new();
    let (numbered_struct, slots, variables) = match source.stage {
        Stage::Vertex => (INPUTS, &slots.attributes, reflection.attributes()),
        _ => (OUTPUTS, &slots.outputs, reflection.outputs()),
    };
    let numbered_lines: HashMap<_, _> = signature(&source.text, numbered_struct).collect();
    for line in source.text.lines() {
        if let Some(semantic) = numbered_lines.get(line) {
            text += &format!("[[vk::location({})]]", published(semantic, slots, variables)?);
        }
        let words: Vec<&str> = pieces(line).collect();
        for (at, &word) in words.iter().enumerate() {
            let register = numbered(word).filter(|_| words[..at].ends_with(&["register", "("]));
            let class = |prefix: &str| (0..).zip(CLASSES).find(|(_, class)| prefix.starts_with(*class));
            match register.and_then(|(prefix, number)| Some((class(prefix)?, number))) {
                Some(((shifts, class), number)) => {
                    text += &format!("{class}{}", shifts * CLASS_SHIFT + number % CLASS_SHIFT)
                }
                None => text += word,
            }
        }
        text.push('\n');
        // Direct3D gives a pixel shader w, where Vulkan gives 1 / w.
        if line.trim() == "gl_FragCoord = stage_input.gl_FragCoord;" {
            text += "gl_FragCoord.w = 1.0 / gl_FragCoord.w;\n";
        }
    }
    Ok(StageText { stage: source.stage, text })
}

/// The lines of a stage's input or output struct, each with its semantic; built-ins are left out.
fn signature<'a>(text: &'a str, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let lines = fields(text, name).into_iter().flat_map(|(_, lines)| lines);
    let all = lines.filter_map(|line| Some((line, line.rsplit_once(" : ")?.1.trim_end_matches(';'))));
    all.filter(|(_, semantic)| !semantic.starts_with("SV_") || semantic.starts_with("SV_Target"))
}

/// Direct3D links varyings by their order, and requires that their semantics match.
fn check_linkage(stages: &[StageText]) -> Result<(), Diagnostic> {
    let [vertex, fragment] = stages else { return Ok(()) };
    let mut written = signature(&vertex.text, OUTPUTS).map(|(_, semantic)| semantic);
    match signature(&fragment.text, INPUTS).find(|(_, semantic)| written.next() != Some(semantic)) {
        Some((line, _)) => {
            Err(Diagnostic::new(format!("the vertex shader has no output in the place of `{}`", line.trim())))
        }
        None => Ok(()),
    }
}

/// Splits `TEXCOORD3` into its name and number.
fn numbered(word: &str) -> Option<(&str, u32)> {
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((name, word[name.len()..].parse().ok()?))
}

/// The location that a semantic is published for; the columns of a matrix follow its first.
fn published(semantic: &str, slots: &[InterfaceSlot], variables: &[Variable]) -> Result<u32, Diagnostic> {
    let location = |(slot, variable): (&InterfaceSlot, &Variable)| {
        let ((name, number), (published_name, first)) = (numbered(semantic)?, numbered(&slot.semantic)?);
        let column = number.checked_sub(first).filter(|&column| column < variable.ty.locations())?;
        (name == published_name).then(|| slot.location.0 + column)
    };
    (slots.iter().zip(variables).find_map(location)).ok_or_else(|| {
        Diagnostic::new(format!("the HLSL has the semantic {semantic}, which nothing was published for"))
    })
}

/// Our own linker stands in for OpenGL's: it lays blocks out by std140 and matches varyings by name.
pub(super) fn from_essl(
    translation: &Translation,
    reflection: &Reflection,
    compiler: &Compiler,
) -> Result<Vec<Editor>, Diagnostic> {
    let clip_depth =
        if reflection.conventions.negative_one_to_one_depth { ClipDepth::Pipeline } else { ClipDepth::Remap };
    let stages = translation
        .stages
        .iter()
        .map(|StageText { stage, text }| StageText { stage: *stage, text: pieces(text).map(unreserved).collect() });
    let options = Options { dialect: Some(Dialect::Gl), clip_depth, ..Options::default() };
    let program = compile(reflection, stages, ("essl", |text| Code::Glsl(vec![text])), compiler, &options)?;
    let mut editors: Vec<_> = program.modules.iter().map(Editor::new).collect::<Result<_, _>>()?;
    for editor in &mut editors {
        for global in editor.resources() {
            let linked = (program.reflection.resources.iter())
                .find(|resource| Some(Descriptor::of(resource)) == editor.descriptor(global))
                .ok_or_else(|| unpublished("a resource with no name", editor))?;
            let slot = (translation.slots.resources.iter())
                .find(|slot| slot.identifier.as_deref().map(unreserved) == Some(&linked.name))
                .filter(|slot| {
                    linked.unit.is_none_or(|unit| slot.buffer.or(slot.texture).or(slot.storage) == Some(unit))
                })
                .ok_or_else(|| unpublished(format_args!("the {} `{}`", linked.kind.noun(), linked.name), editor))?;
            attach(editor, global, slot.descriptor, reflection)?;
        }
    }
    Ok(editors)
}

/// The linker keeps the name `_Globals` for the block that it makes itself.
fn unreserved(word: &str) -> &str {
    if word == Resource::GLOBALS { "shaderproofGlobals" } else { word }
}
