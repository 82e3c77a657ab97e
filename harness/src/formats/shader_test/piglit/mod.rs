//! piglit's OpenGL shader tests. Their commands drive a small model of OpenGL's state.
//!
//! Whatever is not modelled skips the test and says what it was. As in piglit, words after
//! the last that a command takes are passed over.

mod active;
mod buffers;
mod draw;
mod lighting;
mod patterns;
mod probes;
mod programs;
mod require;
mod targets;
mod textures;
mod uniforms;

use std::collections::BTreeMap;

use ash::vk;

use super::sections::Sections;
use super::vertex_data::{self, VertexData};
use crate::emitter::GlState;
use crate::formats::budget::Budget;
use crate::formats::script::{Carried, Literals, Result, Words, unsupported};
use crate::scene::{Clear, Margin, PipelineState, Scene, Step, Stream, Style};

const COMPARISONS: [&str; 8] = ["never", "less", "equal", "lequal", "greater", "notequal", "gequal", "always"];

struct Test<'a> {
    budget: &'a Budget,
    scene: Scene,
    programs: programs::Programs,
    uniforms: uniforms::Uniforms,
    textures: textures::Textures,
    buffers: buffers::Buffers,
    targets: targets::Targets,
    vertices: VertexData,
    /// The current values of attributes that have no array.
    constants: BTreeMap<String, Stream>,
    state: PipelineState,
    gl_state: GlState,
    margins: [Margin; 4],
    /// `clear` clears only what has been given a value.
    clear_color: Option<[f64; 4]>,
    clear_depth: Option<f32>,
    carried: Carried,
}

pub(super) fn parse(sections: &Sections, budget: &Budget) -> Result<Scene> {
    let required = require::read(sections)?;
    let mut scene = Scene::new(Style::GlScript);
    let mut test = Test {
        programs: programs::Programs::read(sections, &required)?,
        uniforms: uniforms::Uniforms::new(required.ignore_missing_uniforms),
        textures: textures::Textures::default(),
        buffers: buffers::Buffers::default(),
        targets: targets::Targets::new(sections, required.size),
        vertices: vertex_data::parse(sections, Literals::Loose, &mut scene)?,
        constants: BTreeMap::new(),
        state: PipelineState::default(),
        gl_state: GlState { clip_planes: Some(0), ..GlState::default() },
        margins: [Margin::absolute(0.01); 4],
        clear_color: None,
        clear_depth: None,
        carried: Carried::default(),
        budget,
        scene,
    };
    test.set_default_attributes(&sections.preamble);
    test.uniforms.set_default_lighting(test.programs.names(), &sections.preamble);
    sections.each_line("test", Literals::Loose, |words| test.command(words).map(|()| drop(words.skip_line())))?;
    let mut bytes = 0;
    for buffer in &test.scene.buffers {
        bytes += buffer.size;
        budget.admit(&buffer.span, bytes)?;
    }
    test.programs.finish(&mut test.scene)?;
    Ok(test.scene)
}

/// Skips the test for the command that is being read.
fn unknown<T>(words: &mut Words) -> Result<T> {
    let span = words.skip_line();
    let is_name = |word: &&str| word.starts_with(char::is_alphabetic);
    let name: Vec<_> = span
        .text()
        .split_whitespace()
        .enumerate()
        .take_while(|(at, word)| *at == 0 || is_name(word))
        .take(4)
        .map(|(_, word)| word)
        .collect();
    unsupported(&span, format!("the piglit command `{}`", name.join(" ")))
}

/// Takes a comparison such as `lequal` or `GL_LEQUAL`.
fn comparison(words: &mut Words) -> Result<vk::CompareOp> {
    let position =
        |word: &str| COMPARISONS.iter().position(|name| word.trim_start_matches("GL_").eq_ignore_ascii_case(name));
    words.parsed("a comparison", position).map(|index| vk::CompareOp::from_raw(index as i32))
}

impl Test<'_> {
    fn command(&mut self, words: &mut Words) -> Result<()> {
        match words.word("a command")? {
            "uniform" => self.uniforms.set(words)?,
            "active" if words.eat("uniform") => self.programs.uniform_checks.push(active::uniform(words)?),
            "ubo" | "block" if words.eat("array index") => self.uniforms.block_index = words.integer()?,
            "ortho" => self.uniforms.ortho(words, self.targets.draw_size())?,
            "frustum" => self.uniforms.frustum(words)?,
            "clip" if words.eat("plane") => self.uniforms.clip_plane(words)?,
            "color" => self.attribute("gl_Color".into(), words)?,
            "texcoord" => self.attribute(format!("gl_MultiTexCoord{}", words.integer::<u8>()?), words)?,
            "draw" => self.draw(words)?,
            "compute" if words.at_number() => self.dispatch(words)?,
            "probe" => self.probe(words, false)?,
            "relative" if words.eat("probe") => self.probe(words, true)?,
            "tolerance" => {
                for margin in &mut self.margins {
                    if words.at_number() {
                        *margin = Margin::absolute(words.float()?.into());
                    }
                }
            }
            "clear" => self.clear(words)?,
            "texture" => self.textures.create(words, self.budget, &mut self.scene)?,
            "texparameter" => self.textures.parameter(words)?,
            "image" if words.eat("texture") => self.textures.bind_image(words, &self.scene)?,
            "fb" => self.targets.bind(words, &self.textures, &self.scene)?,
            "ssbo" => self.buffers.storage(words, &mut self.scene)?,
            "atomic" => self.buffers.counters(words, &mut self.scene)?,
            "link" if words.eat("error") => self.programs.link_error = Some(words.statement()),
            // Every program is compiled, and every step waits for those before it.
            "link" if words.eat("success") => {}
            "memory" if words.eat("barrier") => {}
            // OpenGL may ignore any hint.
            "hint" => {}
            "enable" => self.switch(words, true)?,
            "disable" => self.switch(words, false)?,
            "depthfunc" => self.state.depth_compare = comparison(words)?,
            "frontface" => {
                let faces = [("cw", vk::FrontFace::CLOCKWISE), ("ccw", vk::FrontFace::COUNTER_CLOCKWISE)];
                self.state.front_face = words.choice("winding", &faces)?;
            }
            "shade" if words.eat("model") => {
                self.gl_state.flat_shading = words.choice("shade model", &[("flat", true), ("smooth", false)])?;
            }
            "provoking" if words.eat("vertex") => {
                self.state.first_provoking_vertex = words.choice("vertex", &[("first", true), ("last", false)])?;
            }
            "polygon" if words.eat("mode GL_FRONT_AND_BACK") => {
                use vk::PolygonMode as Mode;
                let modes = [("GL_FILL", Mode::FILL), ("GL_LINE", Mode::LINE), ("GL_POINT", Mode::POINT)];
                self.state.polygon_mode = words.choice("polygon mode", &modes)?;
            }
            "patch" if words.eat("parameter vertices") => self.state.patch_control_points = words.positive()?,
            "patch" if words.eat("parameter default level outer") => {
                self.programs.fixed.outer_levels = words.several(Words::float)?
            }
            "patch" if words.eat("parameter default level inner") => {
                self.programs.fixed.inner_levels = words.several(Words::float)?
            }
            _ => return unknown(words),
        }
        Ok(())
    }

    fn clear(&mut self, words: &mut Words) -> Result<()> {
        if words.eat("color") {
            self.clear_color = Some(words.several(Words::float)?.map(f64::from));
        } else if words.eat("depth") {
            self.clear_depth = Some(words.float()?.clamp(0.0, 1.0));
        } else if self.clear_color.is_some() || self.clear_depth.is_some() {
            let span = words.statement();
            let framebuffer = self.targets.framebuffer(&span, &mut self.scene);
            let clear = Clear { framebuffer, color: self.clear_color, depth: self.clear_depth, stencil: None };
            self.scene.push(&span, Step::Clear(clear))?;
        }
        Ok(())
    }

    fn switch(&mut self, words: &mut Words, on: bool) -> Result<()> {
        let name = words.word("something to switch")?;
        let plane = name.strip_prefix("GL_CLIP_PLANE").or_else(|| name.strip_prefix("GL_CLIP_DISTANCE"));
        if let Some(bit) = plane.and_then(|number| 1u8.checked_shl(number.parse().ok()?)) {
            self.gl_state.clip_planes = self.gl_state.clip_planes.map(|mask| if on { mask | bit } else { mask & !bit });
            return Ok(());
        }
        match name {
            "GL_DEPTH_TEST" => (self.state.depth_test, self.state.depth_write) = (on, on),
            "GL_DEPTH_CLAMP" => self.state.depth_clamp = on,
            "GL_CULL_FACE" => self.state.cull_mode = if on { vk::CullModeFlags::BACK } else { vk::CullModeFlags::NONE },
            "GL_VERTEX_PROGRAM_TWO_SIDE" => self.gl_state.two_sided_color = on,
            "GL_PROGRAM_POINT_SIZE" => self.programs.point_size_enabled = on,
            _ => return unknown(words),
        }
        Ok(())
    }
}
