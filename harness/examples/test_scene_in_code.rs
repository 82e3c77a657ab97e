//! Builds a scene in code, with no file at all, and runs it as the body of a `#[test]` would.

use shaderproof::emitter::reflection::Stage;
use shaderproof::emitter::source::SourceFile;
use shaderproof::emitter::{Code, Options, ProgramSource, StageSource};
use shaderproof::scene::{
    Bind, BindTarget, Check, Colors, Draw, Framebuffer, ImageRef, PixelProbe, Rect, Shaders, Step, Style, Target, Value,
};
use shaderproof::texel::Number;
use shaderproof::{Config, Scene, Tester};

const VERTEX: &str = "#version 330
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";

const FRAGMENT: &str = "#version 330
uniform float uLevel;
out vec4 color;
void main() { color = vec4(uLevel * uLevel, 0, 0, 1); }";

fn main() -> Result<(), shaderproof::Error> {
    // Failures point at this text.
    let here = SourceFile::new(file!(), "a level is squared").whole();
    let stage =
        |stage, text| StageSource::new(stage, Code::Glsl(vec![SourceFile::new(format!("{stage}"), text).whole()]));
    let stages = vec![stage(Stage::Vertex, VERTEX), stage(Stage::Fragment, FRAGMENT)];

    let mut scene = Scene::new(Style::Scene);
    let source = ProgramSource::Stages { name: "square".into(), stages };
    let program = scene.add_program(here.with(Shaders::new(source, Options::default())));
    let colors = Colors::PerOutput { samples: 1, named: Vec::new(), others: Target::default() };
    let framebuffer = scene.add_framebuffer(here.with(Framebuffer {
        name: "main".into(),
        size: [8, 8],
        colors,
        depth_stencil: None,
    }));

    let level = Bind::new(&here, BindTarget::Name("uLevel".into()), Value::Numbers(vec![Number::Float(0.5)]));
    scene.push(&here, Step::Draw(Box::new(Draw { binds: vec![level], ..Draw::new(program, framebuffer, 3) })))?;
    let probe = PixelProbe {
        plane: ImageRef::Output { framebuffer, name: None }.into(),
        rect: Rect { x: 0, y: 0, width: 8, height: 8 },
        expected: [0.25, 0.0, 0.0, 1.0].map(Some),
        margins: None,
        linear: false,
    };
    scene.push(&here, Step::Check(Box::new(Check::Pixels(probe))))?;

    // A `Check::Golden` step would find its picture in this folder.
    Tester::new(Config::default())?.run_scene(&scene, "tests/goldens/square")?.assert_passed();
    Ok(())
}
