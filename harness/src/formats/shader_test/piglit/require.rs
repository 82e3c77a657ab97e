//! The `[require]` section of a piglit test.

use crate::emitter::{GlLinker, has_gl_extension};
use crate::formats::script::{DEFAULT_SIZE, Literals, Result, Words, unsupported};
use crate::formats::shader_test::sections::Sections;

/// Extensions that add nothing to the language, and that the commands cover.
const API_EXTENSIONS: [&str; 16] = [
    "GL_ARB_ES2_compatibility",
    "GL_ARB_ES3_compatibility",
    "GL_ARB_base_instance",
    "GL_ARB_depth_clamp",
    "GL_ARB_depth_texture",
    "GL_ARB_fragment_shader",
    "GL_ARB_framebuffer_object",
    "GL_ARB_provoking_vertex",
    "GL_ARB_shadow",
    "GL_ARB_texture_float",
    "GL_ARB_texture_rg",
    "GL_ARB_texture_storage",
    "GL_ARB_vertex_shader",
    "GL_EXT_provoking_vertex",
    "GL_EXT_texture_integer",
    "GL_EXT_texture_swizzle",
];

pub(super) struct Required {
    /// The version of a shader that states none, such as 130.
    pub version: Option<u32>,
    /// `None` if each stage is a program of its own.
    pub linker: Option<GlLinker>,
    pub size: [u32; 2],
    pub ignore_missing_uniforms: bool,
}

fn has_extension(name: &str) -> bool {
    API_EXTENSIONS.contains(&name) || has_gl_extension(name)
}

pub(super) fn read(sections: &Sections) -> Result<Required> {
    let mut required =
        Required { version: None, linker: Some(GlLinker::Whole), size: DEFAULT_SIZE, ignore_missing_uniforms: false };
    sections.each_line("require", Literals::Loose, |words| required.line(words).map(|()| drop(words.skip_line())))?;
    Ok(required)
}

impl Required {
    fn line(&mut self, words: &mut Words) -> Result<()> {
        words.eat("INT");
        let met = match words.word("a requirement")? {
            "SIZE" => return words.several(Words::positive).map(|size| self.size = size),
            name @ ("SEPARABLE" | "SSO") => {
                self.linker = (name == "SEPARABLE").then_some(GlLinker::Separable);
                true
            }
            "ignore_missing_uniforms" => {
                self.ignore_missing_uniforms = true;
                true
            }
            name if name.starts_with("GLSL") => {
                let line = words.skip_line();
                let version = line.text().split_once(">=").and_then(|(_, rest)| rest.split_whitespace().next());
                let Some(version) = version.and_then(|version| version.parse::<f64>().ok()) else {
                    return Err(line.error("expected a version, as in `GLSL >= 1.30`").into());
                };
                self.version = Some((version * 100.0).round() as u32);
                true
            }
            // The device's limits are checked against what the shaders really need.
            name if name.starts_with("GL_MAX_") => words.skip_line().text().contains('>'),
            name if name.starts_with("GL_") => has_extension(name),
            name if name.starts_with("!GL_") => !has_extension(&name[1..]),
            name if name.starts_with("GL") => !words.skip_line().text().contains('<'),
            // Such a test is made to exhaust a driver, and relies on the cap to stop it.
            "rlimit" => false,
            "SPIRV" => !words.eat("ONLY"),
            // piglit passes over any other line, and tests keep prose here.
            _ => true,
        };
        if met {
            return Ok(());
        }
        let line = words.skip_line();
        unsupported(&line, format!("the requirement `{}`", line.text()))
    }
}
