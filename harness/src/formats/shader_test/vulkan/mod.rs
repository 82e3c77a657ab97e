//! VkRunner's scripts and Amber's VkScript: their sections, draws and pixel probes.

mod buffers;
mod programs;
mod properties;

use ash::vk;

use super::probe::{self, Region};
use super::sections::Sections;
use super::vertex_data::{self, VertexData};
use crate::emitter::reflection::{Location, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::formats::budget::Budget;
use crate::formats::script::{
    AMBER_PIXEL_MARGIN, Carried, Corners, DEFAULT_FORMAT, DEFAULT_SIZE, Literals, Result, Words, colour_probe, margins,
    position_stream, requirement, topology,
};
use crate::scene::{
    Attachment, Buffer, BufferId, Check, Clear, Colors, Dispatch, Draw, Framebuffer, FramebufferId, Image, ImageId,
    ImageRef, Indices, Input, Margin, PipelineState, PixelProbe, Requirement, Scene, Step, Style,
};
use crate::texel::Format;
use buffers::Buffers;
use programs::Programs;
use properties::Properties;

const COMMANDS: [&str; 11] =
    ["clear", "compute", "draw", "patch", "probe", "push", "relative", "ssbo", "tolerance", "ubo", "uniform"];

/// The tool whose defaults and conventions a script expects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Runner {
    Amber,
    VkRunner,
}

/// The framebuffer that `[require]` asks for.
struct Window {
    size: [u32; 2],
    color: Format,
    depth_stencil: Option<Format>,
    /// Made on first use, so that a compute script has none.
    made: Option<(FramebufferId, ImageId)>,
}

struct Test {
    runner: Runner,
    scene: Scene,
    window: Window,
    programs: Programs,
    buffers: Buffers,
    properties: Properties,
    vertices: VertexData,
    indices: Option<BufferId>,
    margins: Vec<Margin>,
    clear: ([f64; 4], f32, u32),
    /// VkRunner submits nothing before a probe, so a write to a buffer overtakes these.
    unsubmitted: Vec<Spanned<Step>>,
    carried: Carried,
}

pub(super) fn parse(sections: &Sections, runner: Runner, budget: &Budget) -> Result<Scene> {
    let (literals, properties, margins) = match runner {
        Runner::Amber => {
            let state = PipelineState { depth_compare: vk::CompareOp::ALWAYS, ..PipelineState::default() };
            (Literals::Amber, Properties::new(state), Vec::new())
        }
        Runner::VkRunner => {
            let properties = Properties::new(PipelineState::default()).with_zero_blend_factors();
            (Literals::C, properties, vec![Margin::absolute(0.01)])
        }
    };
    let mut preamble = Words::new(&sections.preamble, literals);
    if preamble.next_statement() {
        return Err(preamble.skip_line().error("expected a `[section]` or a `#` comment").into());
    }
    let mut scene = Scene::new(Style::VulkanScript);
    let mut test = Test {
        runner,
        window: Window { size: DEFAULT_SIZE, color: DEFAULT_FORMAT, depth_stencil: None, made: None },
        programs: Programs::read(sections)?,
        buffers: Buffers::new(runner),
        properties,
        vertices: vertex_data::parse(sections, literals, &mut scene)?,
        indices: indices(sections, literals, &mut scene)?,
        margins,
        clear: ([0.0; 4], 1.0, 0),
        unsubmitted: Vec::new(),
        carried: Carried::default(),
        scene,
    };
    sections.each_line("require", literals, |words| test.require(words))?;
    let in_commands = if runner == Runner::VkRunner { Literals::Commands } else { literals };
    sections.each_line("test", in_commands, |words| test.command(words))?;
    test.submit()?;
    test.programs.add_unused(&mut test.scene);
    test.buffers.finish(&mut test.scene, budget, &mut test.carried)?;
    Ok(test.scene)
}

/// Indices have 16 bits, which makes 65535 the one that restarts a primitive.
fn indices(sections: &Sections, literals: Literals, scene: &mut Scene) -> Result<Option<BufferId>> {
    let mut bytes = Vec::new();
    sections.each_line("indices", literals, |words| {
        while words.peek().is_some() {
            bytes.extend(words.integer::<u16>()?.to_le_bytes());
        }
        Ok(())
    })?;
    let body = sections.named("indices").next().filter(|_| !bytes.is_empty());
    Ok(body.map(|body| scene.add_buffer(body.with(Buffer::new("indices", bytes)))))
}

fn api_version(word: &str) -> Option<u32> {
    let parts: Vec<u32> = word.split('.').map(|part| part.parse::<u16>().ok().map(u32::from)).collect::<Option<_>>()?;
    let part = |index: usize, most: u32| parts.get(index).map_or(0, |&part| part.min(most));
    (parts.len() <= 3).then(|| vk::make_api_version(0, part(0, 127), part(1, 1023), part(2, 4095)))
}

impl Test {
    fn require(&mut self, words: &mut Words) -> Result<()> {
        let mut ahead = words.clone();
        let name = words.word("a requirement")?;
        let needed = match name {
            "framebuffer" => return words.named("format").map(|format| self.window.color = format),
            "depthstencil" => return words.named("format").map(|format| self.window.depth_stencil = Some(format)),
            "fbsize" => return words.several(Words::positive).map(|size| self.window.size = size),
            // The run's own timeout governs every wait.
            "fence_timeout" => return words.integer::<u32>().map(drop),
            "vulkan" => Requirement::ApiVersion(words.parsed("a version such as `1.1`", api_version)?),
            "VK_KHR_get_physical_device_properties2" => Requirement::InstanceExtension(name.into()),
            _ if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)) => {
                return words.fail("expected the name of a feature or extension");
            }
            _ if name.starts_with("VK_") => Requirement::DeviceExtension(name.into()),
            _ => requirement(&mut ahead)?,
        };
        self.scene.requirements.push(words.statement().with(needed));
        Ok(())
    }

    fn framebuffer(&mut self, span: &Span) -> (FramebufferId, ImageId) {
        let Window { size, color, depth_stencil, .. } = self.window;
        *self.window.made.get_or_insert_with(|| {
            let mut add = |name, format| self.scene.add_image(span.with(Image::new(name, format, size)));
            let image = add("framebuffer", color);
            let depth_stencil = depth_stencil.map(|format| add("depth_stencil", format).into());
            let colors = Colors::Located(vec![Attachment { location: Location(0), image, mip: 0, resolve: None }]);
            let framebuffer = Framebuffer { name: "framebuffer".into(), size, colors, depth_stencil };
            (self.scene.add_framebuffer(span.with(framebuffer)), image)
        })
    }

    fn submit(&mut self) -> Result<()> {
        Ok(self.unsubmitted.drain(..).try_for_each(|step| self.scene.push(&step.span, step.value))?)
    }

    fn record(&mut self, words: &Words, step: Step) -> Result<()> {
        let submits = self.runner == Runner::Amber || matches!(step, Step::Check(_));
        self.carried.add_step(&words.statement(), &step)?;
        self.unsubmitted.push(words.statement().with(step));
        if submits { self.submit() } else { Ok(()) }
    }

    fn command(&mut self, words: &mut Words) -> Result<()> {
        if let Some(stage) = Stage::OPENGL.into_iter().find(|stage| words.eat(&format!("{stage} entrypoint"))) {
            return words.word("an entry point").map(|name| self.programs.set_entry_point(stage, name));
        }
        let step = match words.word("a command")? {
            "clear" => return self.clear(words),
            "tolerance" => {
                self.margins = margins(words)?;
                return if matches!(self.margins.len(), 1 | 4) {
                    Ok(())
                } else {
                    words.fail("give one tolerance or four")
                };
            }
            "patch" => {
                words.expect("parameter")?;
                words.expect("vertices")?;
                return words.positive().map(|count| self.properties.state.patch_control_points = count);
            }
            name @ ("push" | "uniform" | "ubo" | "ssbo") => return self.buffers.command(name, words, &mut self.scene),
            "draw" => Step::Draw(Box::new(self.draw(words)?)),
            "compute" => {
                let program = self.programs.program(Stage::Compute, &words.here(), &mut self.scene)?;
                Step::Dispatch(Dispatch {
                    program,
                    binds: self.buffers.push_constants(),
                    groups: words.several(Words::integer)?,
                    indirect: None,
                })
            }
            "probe" if words.eat("ssbo") => Step::Check(Box::new(self.buffers.probe(words, &self.margins)?)),
            "probe" => self.probe(words, false)?,
            "relative" => words.expect("probe").and_then(|()| self.probe(words, true))?,
            name if self.properties.set(name, words)? => return Ok(()),
            _ => return Err(words.unknown("command", COMMANDS)),
        };
        self.record(words, step)
    }

    fn clear(&mut self, words: &mut Words) -> Result<()> {
        match words.take() {
            Some("color") => self.clear.0 = words.several(Words::float)?.map(f64::from),
            Some("depth") => self.clear.1 = words.float()?,
            Some("stencil") => self.clear.2 = words.integer()?,
            Some(_) => return Err(words.unknown("clear value", ["color", "depth", "stencil"])),
            None => {
                let (color, depth, stencil) = self.clear;
                let (framebuffer, _) = self.framebuffer(&words.here());
                let clear = Clear { framebuffer, color: Some(color), depth: Some(depth), stencil: Some(stencil) };
                return self.record(words, Step::Clear(clear));
            }
        }
        Ok(())
    }

    fn draw(&mut self, words: &mut Words) -> Result<Draw> {
        let is_rect = words.choice("kind of draw", &[("rect", true), ("arrays", false)])?;
        let span = words.statement();
        let program = self.programs.program(Stage::Vertex, &span, &mut self.scene)?;
        let framebuffer = self.framebuffer(&span).0;
        let mut draw = Draw {
            state: self.properties.state(),
            binds: self.buffers.push_constants(),
            ..Draw::new(program, framebuffer, 4)
        };
        let options = if is_rect { ["ortho", "patch"] } else { ["indexed", "instanced"] };
        let mut given = [false; 2];
        while let Some(option) = options.iter().position(|option| words.eat(option)) {
            given[option] = true;
        }
        if is_rect { self.rect(&mut draw, given, words) } else { self.arrays(&mut draw, given, words) }.map(|()| draw)
    }

    fn rect(&mut self, draw: &mut Draw, [ortho, patch]: [bool; 2], words: &mut Words) -> Result<()> {
        if self.runner == Runner::Amber && self.vertices.streams.len() > 1 {
            return words.fail("this draw makes its own vertices, and would leave the `[vertex data]` unread");
        }
        let given = words.several(Words::float)?;
        let corners = if ortho { Corners::from_pixels(given, self.window.size) } else { Corners(given) };
        let points = if self.runner == Runner::Amber { corners.amber_strip() } else { corners.strip() };
        let stream = position_stream(&mut self.scene, &words.statement(), &points);
        draw.vertices.mapped.push((words.statement().with(Input::Location(Location(0))), stream));
        draw.state.topology =
            if patch { vk::PrimitiveTopology::PATCH_LIST } else { vk::PrimitiveTopology::TRIANGLE_STRIP };
        draw.state.patch_control_points = 4;
        Ok(())
    }

    fn arrays(&self, draw: &mut Draw, [indexed, instanced]: [bool; 2], words: &mut Words) -> Result<()> {
        draw.state.topology = topology(words)?;
        [draw.first, draw.count] = words.several(Words::integer)?;
        if instanced && words.peek().is_some() {
            draw.instances = words.integer()?;
        }
        draw.vertices.mapped.clone_from(&self.vertices.streams);
        if indexed {
            let Some(buffer) = self.indices else { return words.fail("the script has no `[indices]`") };
            let vertex_offset = std::mem::take(&mut draw.first) as i32;
            draw.indices = Some(Indices { buffer, ty: vk::IndexType::UINT16, vertex_offset });
        }
        Ok(())
    }

    fn probe(&mut self, words: &mut Words, relative: bool) -> Result<Step> {
        let region = Region::read(words);
        let channels = probe::channels(words)?;
        let rect = region.pixels(words, relative, self.window.size)?;
        let colour = probe::numbers(words, channels)?;
        let plane = ImageRef::Declared(self.framebuffer(&words.statement()).1).into();
        let margins = if self.margins.is_empty() { &[AMBER_PIXEL_MARGIN] } else { self.margins.as_slice() };
        let probe = colour_probe(plane, rect, &colour, margins);
        Ok(Step::Check(Box::new(match self.runner {
            Runner::Amber => probe.of_channels_in(self.window.color),
            Runner::VkRunner => Check::Pixels(PixelProbe { linear: false, ..probe }),
        })))
    }
}
