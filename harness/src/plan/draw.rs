//! Plans draws and dispatches, and the pipelines that they use.

use std::sync::Arc;

use ash::vk;

use super::binds::{Binder, Inputs};
use super::targets::Attachments;
use super::{Accesses, Bindings, Command, DrawCall, Graphics, PipelinePlan, Planner, ProgramCode, Result, stage_flags};
use crate::emitter::reflection::{Conventions, Dialect, Stage};
use crate::emitter::source::Span;
use crate::emitter::spirv::BuiltIn;
use crate::scene::{Bind, Dispatch, Draw, PipelineState, ProgramId, Rect, RowOrigin, UnsetInputs};

impl<'a> Planner<'a> {
    pub(super) fn dispatch(&mut self, span: &Span, dispatch: &'a Dispatch) -> Result<()> {
        let reflection = &self.program(span, dispatch.program)?.0.reflection;
        if reflection.stage(Stage::Compute).is_none() || reflection.stages.len() > 1 {
            return Err(span
                .error(format!("`{}` is not a compute program, so it cannot be dispatched", reflection.program))
                .into());
        }
        for (groups, most) in dispatch.groups.into_iter().zip(self.caps.limits.max_compute_work_group_count) {
            self.within(span, "workgroups along an axis", groups, most)?;
        }
        let mut accesses = Accesses::new();
        let bindings = self.bindings(span, dispatch.program, &dispatch.binds, &[], None, &mut accesses)?;
        self.push(span, accesses, Command::Dispatch { bindings, groups: dispatch.groups });
        Ok(())
    }

    pub(super) fn draw(&mut self, span: &Span, draw: &'a Draw) -> Result<()> {
        let reflection = &self.program(span, draw.program)?.0.reflection;
        if reflection.stage(Stage::Vertex).is_none() || reflection.stage(Stage::Compute).is_some() {
            return Err(span
                .error(format!("a draw needs a vertex stage and no compute stage, unlike `{}`", reflection.program))
                .into());
        }
        let is_tessellated =
            [Stage::TessellationControl, Stage::TessellationEvaluation].map(|stage| reflection.stage(stage).is_some());
        if is_tessellated != [draw.state.topology == vk::PrimitiveTopology::PATCH_LIST; 2] {
            return Err(span.error("a patch list and the two tessellation stages go together").into());
        }
        let mut accesses = Accesses::new();
        let attachments = self.attachments(span, draw.framebuffer, reflection, &mut accesses)?;
        let (indices, vertices) = self.indices(span, draw, &mut accesses)?;
        let (attributes, vertex_buffers) = self.vertex_input(span, draw, vertices, reflection, &mut accesses)?;
        let size = self.scene.framebuffers[draw.framebuffer.0].size;
        let (viewport, scissor) = self.area(draw, size, reflection.conventions.bottom_up);
        self.require_for_viewport(span, &viewport)?;

        let mut conventions = reflection.conventions;
        conventions.last_provoking_vertex &= !draw.state.first_provoking_vertex;
        let blends = self.blends(span, &draw.state, reflection, &attachments)?;
        let Attachments { views, pass, .. } = attachments;
        let supplied = [
            ("gl_DepthRange.near", viewport.min_depth),
            ("gl_DepthRange.far", viewport.max_depth),
            ("gl_DepthRange.diff", viewport.max_depth - viewport.min_depth),
            ("gl_FramebufferHeight", size[1] as f32),
            ("gl_DrawIsIndexed", f32::from(draw.indices.is_some())),
            ("gl_NumSamples", pass.samples as f32),
        ];
        let supplied = if reflection.dialect == Dialect::Gl { &supplied[..] } else { &[] };
        let mut built_ins =
            self.program(span, draw.program)?.0.modules.iter().flat_map(|module| &module.needs.built_ins);
        let viewports =
            if built_ins.any(|used| *used == BuiltIn::ViewportIndex) { self.caps.limits.max_viewports } else { 1 };
        let state = as_vulkan_counts(&draw.state, conventions);
        let graphics = Graphics { state, conventions, attributes, pass, blends, viewports };
        self.require_for_state(span, &graphics)?;
        let bindings = self.bindings(span, draw.program, &draw.binds, supplied, Some(graphics), &mut accesses)?;

        let Draw { first, count, first_instance, instances, .. } = *draw;
        let call = DrawCall {
            bindings,
            attachments: views,
            size,
            viewport,
            scissor,
            vertex_buffers,
            indices,
            first,
            count,
            first_instance,
            instances,
        };
        self.push(span, accesses, Command::Draw(Box::new(call)));
        Ok(())
    }

    /// The viewport and scissor, in the rows of the target.
    fn area(&self, draw: &Draw, [width, height]: [u32; 2], bottom_up: bool) -> (vk::Viewport, vk::Rect2D) {
        let whole =
            vk::Viewport { x: 0.0, y: 0.0, width: width as f32, height: height as f32, min_depth: 0.0, max_depth: 1.0 };
        let mut viewport = draw.viewport.unwrap_or(whole);
        let given = draw.scissor.unwrap_or(Rect { x: 0, y: 0, width, height });
        let (x, mut y) = (given.x.min(width), given.y.min(height));
        let extent = vk::Extent2D { width: given.width.min(width - x), height: given.height.min(height - y) };
        if bottom_up && self.scene.rules.rows == RowOrigin::Picture {
            viewport.y = whole.height - viewport.y - viewport.height;
            y = height - y - extent.height;
        }
        (viewport, vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent })
    }

    fn bindings(
        &mut self,
        span: &Span,
        id: ProgramId,
        binds: &'a [Bind],
        supplied: &[(&str, f32)],
        graphics: Option<Graphics>,
        accesses: &mut Accesses,
    ) -> Result<Bindings> {
        let (program, names) = self.program(span, id)?;
        let mut binder = Binder { program, names: &names, rules: self.scene.rules, inputs: Inputs::default() };
        supplied.iter().try_for_each(|(path, value)| binder.supply(span, path, (*value).into()))?;
        binds.iter().try_for_each(|bind| binder.apply(bind))?;
        if self.scene.rules.unset == UnsetInputs::Refused {
            binder.require_all_set(span)?;
        }
        let (mut inputs, reflection) = (binder.inputs, &program.reflection);
        let (bindings, descriptors) =
            self.descriptor_sets(span, id, reflection, graphics.as_ref(), &mut inputs, accesses)?;
        self.check_separate_samplers(span, program, &bindings, &descriptors)?;

        let size = reflection.push_constants.iter().map(|push| push.block.size.max(1)).max();
        self.within(span, "bytes of push constants", size.unwrap_or(0), self.caps.limits.max_push_constants_size)?;
        let stages = stage_flags(reflection.push_constants.iter().flat_map(|push| push.stages.iter().copied()));
        let push_range = size.map(|size| (stages, size.next_multiple_of(4)));
        let mut push_constants = inputs.push_constants.bytes;
        push_constants.resize(push_range.map_or(0, |(_, size)| size as usize), 0);

        let constants = inputs.constants.into_iter().map(|((stage, id), bytes)| (stage, id, bytes)).collect();
        let (code, subgroups) = (ProgramCode(Arc::clone(program)), self.subgroups(id)?);
        let plan = PipelinePlan { code, bindings, push_range, constants, subgroups, graphics };
        let pipeline = match self.plan.pipelines.iter().rposition(|known| *known == plan) {
            Some(known) => known,
            None => {
                self.check_specialized(span, &plan)?;
                self.plan.pipelines.push(plan);
                self.plan.pipelines.len() - 1
            }
        };
        Ok(Bindings { pipeline, descriptors, push_constants })
    }
}

/// Drawing bottom-up mirrors every triangle, so its winding counts the other way.
fn as_vulkan_counts(state: &PipelineState, conventions: Conventions) -> PipelineState {
    let front_face = match (state.front_face, conventions.bottom_up) {
        (face, false) => face,
        (vk::FrontFace::CLOCKWISE, true) => vk::FrontFace::COUNTER_CLOCKWISE,
        (_, true) => vk::FrontFace::CLOCKWISE,
    };
    PipelineState { front_face, ..state.clone() }
}
