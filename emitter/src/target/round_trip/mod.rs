//! Turns a program's HLSL, ESSL or bgfx form back into something that Vulkan can draw.
//!
//! This plays the part of the other API. A resource in the returned SPIR-V gets its data only
//! through the register, name or table entry that was published for it, and blocks are filled at
//! the published offsets. So a wrong register, offset or semantic gives an error or another picture.

mod bgfx;
mod text;

use rspirv::spirv::{Decoration, StorageClass};

use super::bgfx::{Renderer, packages};
use super::editor::{Editor, Global};
use super::{ClipY, Descriptor, Slots, Target, Translation, essl, hlsl, passes};
use crate::reflection::{Dialect, Reflection};
use crate::source::ErrorKind;
use crate::{Compiler, Diagnostic, Module, Program, spirv};

/// A program as it would ship for one target.
#[derive(Clone, Debug)]
pub enum Exported {
    /// HLSL text.
    Hlsl(Translation),
    /// ESSL text.
    Essl(Translation),
    /// Packages for bgfx's SPIR-V renderer.
    Bgfx {
        /// The names by which an engine sets its inputs.
        slots: Slots,
        /// The bytes of each stage's package.
        packages: Vec<Vec<u8>>,
    },
}

impl Exported {
    /// Translates a program. An error says why it cannot go through this target and back.
    pub fn new(program: &Program, target: Target) -> Result<Self, Diagnostic> {
        let reflection = &program.reflection;
        let unchecked = |what: &str| {
            Err(Diagnostic::new(format!("{what} cannot be checked through {target}")).of_kind(ErrorKind::Unsupported))
        };
        if !reflection.specialization_constants.is_empty() {
            return unchecked("specialization constants, which become macros,");
        }
        if reflection.outputs().iter().any(|output| output.index != 0) {
            return unchecked("dual-source blending");
        }
        match target {
            Target::Hlsl => hlsl(program, ClipY::SameRows).map(Self::Hlsl),
            Target::Essl => essl(program).map(Self::Essl),
            Target::Msl => unchecked("a picture"),
            Target::Bgfx if !reflection.push_constants.is_empty() => {
                unchecked("push constants, which become uniforms,")
            }
            Target::Bgfx => {
                let packages = packages(program, Renderer::Spirv, ClipY::SameRows)?;
                Ok(Self::Bgfx {
                    slots: Slots::new(reflection, target)?,
                    packages: packages.iter().map(|each| each.to_bytes()).collect(),
                })
            }
        }
    }

    /// The program that Vulkan draws in this one's place. `original` is what it was made from.
    pub fn to_vulkan(&self, original: &Program, compiler: &Compiler) -> Result<Program, Diagnostic> {
        let mut reflection = original.reflection.clone();
        let editors = match self {
            Self::Hlsl(translation) => text::from_hlsl(translation, &reflection, compiler)?,
            Self::Essl(translation) => text::from_essl(translation, &reflection, compiler)?,
            Self::Bgfx { slots, packages } => bgfx::from_packages(packages, slots, &mut reflection)?,
        };
        if !matches!(self, Self::Essl(_)) {
            reflection.conventions.negative_one_to_one_depth = false;
            reflection.conventions.depth_remapped = reflection.dialect == Dialect::Gl;
        }
        reflection.stages.iter_mut().for_each(|stage| stage.entry_point = "main".into());
        let modules = editors.iter().zip(&original.modules).map(module).collect::<Result<_, _>>()?;
        Ok(Program { reflection, modules, warnings: original.warnings.clone(), includes: original.includes.clone() })
    }
}

/// It names the original's generator, which tells which way round the reflection has its matrices.
fn module((editor, original): (&Editor, &Module)) -> Result<Module, Diagnostic> {
    const GENERATOR: usize = 2;
    let mut spirv = editor.finish();
    spirv[GENERATOR] = original.spirv[GENERATOR];
    let needs = spirv::read(&spirv, editor.stage, "main")?.needs;
    Ok(Module { stage: editor.stage, entry_point: "main".into(), spirv, glsl: None, needs })
}

fn unpublished(what: impl std::fmt::Display, editor: &Editor) -> Diagnostic {
    Diagnostic::new(format!("the translated {} stage has {what}, which nothing was published for", editor.stage))
}

/// Points a variable at a descriptor, or with `None` at the push constants.
///
/// A texture and a sampler may share the descriptor of a combined image sampler.
fn attach(
    editor: &mut Editor,
    global: Global,
    to: Option<Descriptor>,
    reflection: &Reflection,
) -> Result<(), Diagnostic> {
    if let Some(descriptor) = to {
        let mut declared = reflection.resources.iter().filter(|resource| Descriptor::of(resource) == descriptor);
        if !declared.any(|resource| resource.stages.contains(&editor.stage)) {
            return Err(unpublished(format_args!("a resource at binding {}", descriptor.binding), editor));
        }
        editor.bind(global.id, descriptor.set.0, descriptor.binding.0);
        return Ok(());
    }
    for decoration in [Decoration::DescriptorSet, Decoration::Binding] {
        editor.decorate(global.id, None, decoration, None);
    }
    passes::move_block(editor, global, StorageClass::PushConstant)
}
