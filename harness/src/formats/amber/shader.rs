//! `SHADER` and `VIRTUAL_FILE`.

use super::Script;
use crate::emitter::reflection::Stage;
use crate::emitter::source::{SourceFile, Span};
use crate::emitter::{Code, SpirvVersion, spirv};
use crate::formats::script::{PASSTHROUGH, Result, Words, hex_module, unsupported};

pub(super) struct Shader {
    /// `None` for a `multi` module.
    pub stage: Option<Stage>,
    pub code: Code,
    pub version: Option<SpirvVersion>,
}

/// Takes a shader type; `None` is `multi`.
pub(super) fn stage(words: &mut Words) -> Result<Option<Stage>> {
    words.choice(
        "shader type",
        &[
            ("vertex", Some(Stage::Vertex)),
            ("tessellation_control", Some(Stage::TessellationControl)),
            ("tessellation_evaluation", Some(Stage::TessellationEvaluation)),
            ("geometry", Some(Stage::Geometry)),
            ("fragment", Some(Stage::Fragment)),
            ("compute", Some(Stage::Compute)),
            ("ray_generation", Some(Stage::RayGeneration)),
            ("intersection", Some(Stage::Intersection)),
            ("any_hit", Some(Stage::AnyHit)),
            ("closest_hit", Some(Stage::ClosestHit)),
            ("miss", Some(Stage::Miss)),
            ("callable", Some(Stage::Callable)),
            ("multi", None),
        ],
    )
}

fn target(name: &str) -> Option<SpirvVersion> {
    let minor = match name.trim_matches('"') {
        "vulkan1.0" => 0,
        "vulkan1.1" => 3,
        "vulkan1.1spv1.4" => 4,
        "vulkan1.2" => 5,
        "vulkan1.3" | "vulkan1.4" => 6,
        name => name.strip_prefix("spv1.")?.parse().ok()?,
    };
    Some(SpirvVersion { minor }).filter(|&version| version <= SpirvVersion::NEWEST)
}

/// A virtual file's path without `./` parts.
fn virtual_name(words: &mut Words) -> Result<String> {
    let parts = words.quoted("a path")?.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    Ok(parts.collect::<Vec<_>>().join("/"))
}

impl Script<'_> {
    pub(super) fn shader(&mut self, words: &mut Words) -> Result<()> {
        const LANGUAGES: [&str; 7] = ["GLSL", "HLSL", "SPIRV-ASM", "SPIRV-HEX", "SPIRV-BIN", "OPENCL-C", "PASSTHROUGH"];
        let stage = stage(words)?;
        let name = self.shaders.new_name(words)?;
        let language = words.choice("shader format", &LANGUAGES.map(|name| (name, name)))?;
        if stage.is_none() && !language.starts_with("SPIRV") {
            return words.fail("a `multi` shader must be SPIR-V");
        }
        let version = words.eat("TARGET_ENV").then(|| words.parsed("a target such as `spv1.3`", target)).transpose()?;
        let code = match language {
            "OPENCL-C" => return unsupported(&words.statement(), "OpenCL C"),
            "PASSTHROUGH" if stage != Some(Stage::Vertex) => {
                return words.fail("only a vertex shader can pass through");
            }
            "PASSTHROUGH" => Code::Assembly(SourceFile::new("passthrough", PASSTHROUGH).whole()),
            "SPIRV-BIN" => {
                words.expect("FILE")?;
                let module = spirv::words_from_bytes(&self.read(words)?).map_err(|error| error.at(&words.here()))?;
                Code::Binary {
                    words: module.into(),
                    path: self.file.folder().join(words.here().text().trim_matches('"')),
                }
            }
            "SPIRV-HEX" => {
                let text = self.shader_text(words)?;
                self.budget.spend(&words.statement(), text.text().len() as u64)?;
                if self.budget.is_measuring() { Code::Assembly(text) } else { hex_module(&text, 1)? }
            }
            "SPIRV-ASM" => Code::Assembly(self.shader_text(words)?),
            "HLSL" => Code::Hlsl(self.shader_text(words)?),
            _ => Code::Glsl(vec![self.shader_text(words)?]),
        };
        self.shaders.add(name, Shader { stage, code, version });
        Ok(())
    }

    fn shader_text(&mut self, words: &mut Words) -> Result<Span> {
        if words.eat("FILE") {
            Ok(self.read_text(words)?.whole())
        } else if words.eat("VIRTUAL_FILE") {
            let files = &self.options.virtual_files;
            files.get(&virtual_name(words)?).cloned().ok_or_else(|| words.unknown("virtual file", files.keys()))
        } else {
            words.text_block()
        }
    }

    pub(super) fn virtual_file(&mut self, words: &mut Words) -> Result<()> {
        let name = virtual_name(words)?;
        if self.options.virtual_files.contains_key(&name) {
            return words.fail(format!("there is already a virtual file named `{name}`"));
        }
        self.options.virtual_files.insert(name, words.text_block()?);
        Ok(())
    }
}
