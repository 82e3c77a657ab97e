//! Completes a feed's scene with the draws or dispatches of a program, and plans it.

use std::sync::Arc;

use ash::vk::{self, PrimitiveTopology as Topology};

use super::feed::Feed;
use super::stage::ROWS;
use crate::emitter::reflection::{PipelineKind, Stage};
use crate::emitter::{Module, Options, Program, ProgramSource};
use crate::plan::{DeviceCaps, Plan};
use crate::resolve::{Slot, slots, wide_format};
use crate::scene::{
    Bind, BufferId, Check, Colors, Data, Dispatch, Draw, Framebuffer, Image, ImageRef, PipelineState, ProgramId,
    Refusal, Shaders, Step, Target, Tolerance,
};
use crate::texel::Format;

/// What is run, and how what it gives is captured.
pub(super) struct Staging {
    pub modules: Vec<Module>,
    pub topology: Topology,
    /// The columns of pixels, or the words of `results`.
    pub width: u32,
    pub results: Option<BufferId>,
}

/// The first vector at each location that the reflection gives a target. The target has its name.
pub(super) fn targets(feed: &Feed) -> Vec<Slot<'_>> {
    let mut targets: Vec<_> = slots(feed.reflection.outputs()).filter(|slot| slot.variable.index == 0).collect();
    targets.sort_by_key(|slot| slot.location);
    targets.dedup_by_key(|slot| slot.location);
    targets
}

impl Staging {
    /// Runs the program once, and again for each of the feed's rounds.
    pub fn plan(self, feed: &mut Feed, caps: &DeviceCaps) -> Result<Plan, Refusal> {
        let source = ProgramSource::Stages { name: feed.reflection.program.clone(), stages: Vec::new() };
        let program = feed.scene.add_program(feed.span.with(Shaders::new(source, Options::default())));
        let extras = [None].into_iter().chain(feed.rounds.iter().map(|round| Some(&round.bind)));
        let rounds: Vec<Vec<_>> = extras.map(|extra| feed.binds.iter().chain(extra).cloned().collect()).collect();
        match feed.reflection.pipeline() {
            PipelineKind::Graphics => self.draw(feed, program, rounds),
            PipelineKind::Compute | PipelineKind::RayTracing => self.dispatch(feed, program, rounds),
        }
        let reflection = feed.reflection.clone();
        let program = Program { reflection, modules: self.modules, warnings: Vec::new(), includes: Vec::new() };
        Plan::new(&feed.scene, &[Some(Arc::new(program))], caps)
    }

    fn draw(&self, feed: &mut Feed, program: ProgramId, rounds: Vec<Vec<Bind>>) {
        let target = |slot: Slot| {
            let format = Some(wide_format(slot.ty.scalar));
            let target =
                Target { format, clear: Some([0.0; 4]), golden: Some(Tolerance::default()), ..Target::default() };
            (feed.span.with(slot.name), target)
        };
        let named = targets(feed).into_iter().map(target).collect();
        let colors = Colors::PerOutput { samples: 1, named, others: Target::default() };
        let framebuffer =
            Framebuffer { name: "sentinels".into(), size: [self.width, ROWS], colors, depth_stencil: None };
        let framebuffer = feed.scene.add_framebuffer(feed.span.with(framebuffer));
        for &(image, cleared) in &feed.attachments {
            feed.scene[image].value.extent = [self.width, ROWS, 1];
            feed.scene[cleared].value.size = [self.width, ROWS];
        }
        let groups = feed.reflection.stage(Stage::Mesh).map(|_| [1; 3]);
        let is_tessellated = feed.reflection.stage(Stage::TessellationControl).is_some();
        let topology = if is_tessellated { Topology::PATCH_LIST } else { self.topology };
        let state = PipelineState { topology, patch_control_points: 1, ..PipelineState::default() };
        for binds in rounds {
            let points = Draw::new(program, framebuffer, self.width * ROWS);
            let draw = Draw { state: state.clone(), binds, vertices: feed.vertices.clone(), groups, ..points };
            feed.step(Step::Draw(Box::new(draw)));
            feed.step(Step::Check(Box::new(Check::Outputs(framebuffer))));
        }
    }

    fn dispatch(&self, feed: &mut Feed, program: ProgramId, rounds: Vec<Vec<Bind>>) {
        // Only a probe is run.
        let groups = [self.results.is_some().into(); 3];
        let words = Image::new("sentinels", Format::new(vk::Format::R32_UINT), [self.width, 1]);
        let words = ImageRef::Declared(feed.scene.add_image(feed.span.with(words)));
        for binds in rounds {
            feed.step(Step::Dispatch(Dispatch { program, binds, groups, indirect: None }));
            if let Some(results) = self.results {
                feed.step(Step::Copy { from: Data::Buffer(results), to: Data::Image(words.clone().into()) });
                let capture = Check::Golden(String::new(), words.clone().into(), Tolerance::default());
                feed.step(Step::Check(Box::new(capture)));
            }
        }
    }
}
