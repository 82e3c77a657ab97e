//! Plans a draw or a dispatch: its attachments, its pipeline and what is bound to it.

use ash::vk::{self, ImageUsageFlags as Usage};
use vk_sync::AccessType;

use super::blocks::{DrawFacts, Packed};
use super::descriptors::{self, Descriptors, row_order, touch_storage};
use super::draft::{Accesses, Draft};
use super::images::{Images, Touch};
use super::pipelines::Pipelines;
use super::vertices::{Vertices, indirect_counts};
use super::{
    Bindings, Command, DescriptorPlan, DeviceCaps, DrawCall, Feature, Graphics, LayoutBinding, Object, PassLayout,
    PipelineSetup, RayPipeline, Result, View,
};
use crate::emitter::reflection::{Conventions, Dialect, Reflection, Stage};
use crate::emitter::source::Span;
use crate::emitter::spirv::BuiltIn;
use crate::resolve::{Attachments, Dispatch, Draw, Inputs, uses_addresses};
use crate::scene::{Aspect, Blend, PipelineState, Rect, RowOrder, RowOrigin, Shape, Surface};

/// Plans one draw or dispatch.
pub(super) struct Call<'a, 'c> {
    pub draft: &'c mut Draft<'a>,
    pub images: &'c mut Images,
    pub pipelines: &'c mut Pipelines<'a>,
    pub span: &'c Span,
    /// An index into the scene's steps.
    pub step: usize,
    pub accesses: Accesses,
}

/// The descriptors of each binding.
type Sets = Vec<Vec<Option<DescriptorPlan>>>;

impl Call<'_, '_> {
    pub fn dispatch(mut self, dispatch: &Dispatch) -> Result<()> {
        let Dispatch { given, inputs, rays } = dispatch;
        let needs = &mut self.draft.needs;
        self.pipelines.admit(needs, inputs)?;
        let setup = match rays {
            None => {
                needs.require_group_count(self.span, Stage::Compute, given.groups)?;
                PipelineSetup::Compute
            }
            Some(tables) => {
                let depth = needs.require_for_trace(self.span, tables, given.groups)?;
                if let Some(size) = given.indirect {
                    needs.require_feature(self.span, Feature::RayTracingPipelineTraceRaysIndirect)?;
                    self.draft.buffers.declared(size.buffer, vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS)?;
                }
                PipelineSetup::RayTracing(RayPipeline::new(tables, &inputs.program, depth))
            }
        };
        let indirect = given.indirect.map(|at| indirect_counts(self.draft, &mut self.accesses, at)).transpose()?;
        let (layouts, sets) = self.descriptors(inputs, None, None)?;
        let bindings = self.bindings(inputs, layouts, sets, None, setup)?;
        self.draft.push(self.span, self.accesses, Command::Dispatch { bindings, groups: given.groups, indirect });
        Ok(())
    }

    /// `view_mask` is one of the draw's [`view_masks`].
    pub fn draw(mut self, draw: &Draw, view_mask: Option<u32>) -> Result<()> {
        let Draw { given, inputs, attachments, .. } = draw;
        let reflection = &inputs.program.reflection;
        let span = self.span;
        self.pipelines.admit(&mut self.draft.needs, inputs)?;
        if let (Some(groups), Some(first)) = (given.groups, reflection.stages.first()) {
            self.draft.needs.require_group_count(span, first.stage, groups)?;
        }
        let (mut views, pass) = self.attach(draw, view_mask)?;

        let mut vertices = Vertices { draft: self.draft, accesses: &mut self.accesses, span, draw: given };
        let indirect = vertices.indirect()?;
        let (indices, needed) = vertices.indices()?;
        let (attributes, vertex_buffers) =
            vertices.attributes(&draw.attributes, needed, reflection.conventions.split_double_attributes)?;

        let flips = self.draft.needs.rules.rows == RowOrigin::Picture && row_order(reflection) == RowOrder::BottomUp;
        let (viewport, scissor) = area(given.viewport, given.scissor, attachments.size, flips);
        let further = |&(viewport, scissor)| area(Some(viewport), Some(scissor), attachments.size, flips);
        let further_viewports: Vec<_> = given.further_viewports.iter().map(further).collect();
        for viewport in further_viewports.iter().map(|(viewport, _)| viewport).chain([&viewport]) {
            self.draft.needs.require_for_viewport(span, viewport)?;
        }
        let mut conventions = reflection.conventions;
        conventions.last_provoking_vertex &= !given.state.first_provoking_vertex;
        conventions.last_provoking_vertex |= given.state.last_provoking_vertex;
        conventions.negative_one_to_one_depth |= given.state.depth_from_minus_one;
        conventions.lower_left_tessellation |= given.state.lower_left_domain;
        let mut built_ins = inputs.program.modules.iter().flat_map(|module| &module.needs.built_ins);
        let picks_viewport = built_ins.any(|used| *used == BuiltIn::ViewportIndex);
        let mut graphics = Graphics {
            state: as_vulkan_counts(&given.state, conventions),
            conventions,
            attributes,
            blends: self.blends(attachments, pass.colors.len())?,
            pass,
            viewports: if picks_viewport { self.draft.needs.caps.limits.max_viewports } else { 1 },
            bresenham_lines: false,
        };
        self.draft.needs.require_for_state(span, &graphics)?;

        let facts = DrawFacts {
            viewport,
            height: attachments.size[1],
            is_indexed: indices.is_some(),
            samples: attachments.samples,
        };
        let facts = (reflection.dialect == Dialect::Gl).then_some(facts);
        let (layouts, sets) = self.descriptors(inputs, Some(attachments), facts)?;
        let read = self.input_attachments(inputs, &sets)?;
        let layout_of = |view: View| {
            let image = &self.images.plans[view.image.0].image;
            (view.format.unwrap_or(image.format), image.samples)
        };
        graphics.pass.inputs = read.iter().map(|view| view.map(layout_of)).collect();
        views.extend(read.into_iter().flatten());

        let call = DrawCall {
            bindings: self.bindings(inputs, layouts, sets, facts, PipelineSetup::Graphics(Box::new(graphics)))?,
            attachments: views,
            size: attachments.size,
            layers: if given.multiview { 1 } else { attachments.layers },
            viewport,
            scissor,
            further_viewports,
            vertex_buffers,
            indices,
            first: given.first,
            count: given.count,
            first_instance: given.first_instance,
            instances: given.instances,
            groups: given.groups,
            indirect,
        };
        self.draft.push(span, self.accesses, Command::Draw(Box::new(call)));
        Ok(())
    }

    /// The views of what a draw renders into, and their layout.
    fn attach(&mut self, draw: &Draw, view_mask: Option<u32>) -> Result<(Vec<View>, PassLayout)> {
        let attachments = &draw.attachments;
        let reflection = &draw.inputs.program.reflection;
        let needs = &mut self.draft.needs;
        let limits = &needs.caps.limits;
        let [width, height] = attachments.size;
        needs.within(&attachments.span, "pixels across a target", width, limits.max_framebuffer_width)?;
        needs.within(&attachments.span, "pixels down a target", height, limits.max_framebuffer_height)?;
        needs.within(&attachments.span, "layers in a target", attachments.layers, limits.max_framebuffer_layers)?;
        let count = locations(attachments);
        needs.within(self.span, "colour attachments", count, limits.max_color_attachments)?;
        if draw.given.multiview {
            needs.require_multiview(self.span, attachments.layers, reflection)?;
        }

        let format_of = |surface: Surface| self.images.image(surface.image).format;
        let mut pass = PassLayout {
            colors: vec![None; count as usize],
            depth_stencil: attachments.depth_stencil.map(format_of),
            inputs: Vec::new(),
            samples: attachments.samples,
            view_mask,
        };
        for color in &attachments.colors {
            let format = color.format.unwrap_or(format_of(color.surface));
            pass.colors[color.location.0 as usize] = Some((format, color.resolve.is_some()));
        }
        let views = attachments.surfaces().map(|surface| self.view_to_draw(surface, reflection));
        let mut views: Vec<_> = views.collect::<Result<_>>()?;
        for (view, color) in views.iter_mut().zip(&attachments.colors) {
            view.format = color.format;
            self.images.plans[view.image.0].mutable |= color.format.is_some();
        }
        Ok((views, pass))
    }

    fn view_to_draw(&mut self, surface: Surface, reflection: &Reflection) -> Result<View> {
        let aspects = self.images.image(surface.image).format.aspects();
        let (usage, access) = match aspects {
            [Aspect::Color] => (Usage::COLOR_ATTACHMENT, AccessType::ColorAttachmentReadWrite),
            _ => (Usage::DEPTH_STENCIL_ATTACHMENT, AccessType::DepthStencilAttachmentReadWrite),
        };
        let order = Some(row_order(reflection));
        let image = self.images.get(self.draft, self.span, surface.image, order, Touch::Write(usage))?;
        self.accesses.push((Object::Image(image), access));
        let ty = match (self.images.image(surface.image).shape, surface.layers) {
            (Shape::D1, 1) => vk::ImageViewType::TYPE_1D,
            (Shape::D1, _) => vk::ImageViewType::TYPE_1D_ARRAY,
            (_, 1) => vk::ImageViewType::TYPE_2D,
            _ => vk::ImageViewType::TYPE_2D_ARRAY,
        };
        Ok(View {
            ty,
            base_mip: surface.mip,
            base_layer: surface.layer,
            layers: surface.layers,
            ..View::flat(image, aspects)
        })
    }

    /// The blending and the write mask of so many locations.
    fn blends(&self, attachments: &Attachments, count: usize) -> Result<Vec<(Blend, vk::ColorComponentFlags)>> {
        let mut blends = vec![(Blend::OFF, vk::ColorComponentFlags::empty()); count];
        for color in &attachments.colors {
            if color.blend.enable {
                let format = color.format.unwrap_or(self.images.image(color.surface.image).format);
                self.draft.needs.require_blending(self.span, format)?;
            }
            blends[color.location.0 as usize] = (color.blend, color.write_mask);
        }
        Ok(blends)
    }

    /// The views that a program reads as input attachments, by their `input_attachment_index`.
    fn input_attachments(&self, inputs: &Inputs, sets: &Sets) -> Result<Vec<Option<View>>> {
        let mut views = Vec::new();
        for (fed, descriptors) in inputs.bindings.iter().zip(sets) {
            let first = fed.declared(&inputs.program.reflection).find_map(|resource| resource.input_attachment_index);
            let Some(first) = first else { continue };
            for (index, descriptor) in (first..=u32::MAX).zip(descriptors) {
                let Some(DescriptorPlan::Image(view, _)) = descriptor else { continue };
                let most = self.draft.needs.caps.limits.max_per_stage_descriptor_input_attachments;
                self.draft.needs.within(self.span, "input attachments", index.saturating_add(1), most.min(256))?;
                views.resize(views.len().max(index as usize + 1), None);
                if views[index as usize].replace(*view).is_some_and(|other| other != *view) {
                    let message = format!("two images are given for `input_attachment_index = {index}`");
                    return Err(self.span.error(message).into());
                }
            }
        }
        Ok(views)
    }

    fn descriptors(
        &mut self,
        inputs: &Inputs,
        attachments: Option<&Attachments>,
        facts: Option<DrawFacts>,
    ) -> Result<(Vec<LayoutBinding>, Sets)> {
        let layouts = descriptors::layouts(inputs);
        let needs = &self.draft.needs;
        for layout in &layouts {
            needs.within(
                self.span,
                "descriptors to a stage",
                layout.count,
                needs.caps.limits.max_per_stage_resources,
            )?;
        }
        needs.require_for_layout(self.span, &layouts, attachments.map_or(0, locations))?;
        let Self { span, step, .. } = *self;
        let mut descriptors = Descriptors {
            draft: self.draft,
            images: self.images,
            accesses: &mut self.accesses,
            span,
            step,
            inputs,
            attachments,
            facts,
        };
        let sets = (0..layouts.len()).map(|index| descriptors.binding(index)).collect::<Result<_>>()?;
        descriptors.require_separate_filtering()?;
        Ok((layouts, sets))
    }

    fn bindings(
        &mut self,
        inputs: &Inputs,
        layouts: Vec<LayoutBinding>,
        descriptors: Sets,
        facts: Option<DrawFacts>,
        setup: PipelineSetup,
    ) -> Result<Bindings> {
        let pipeline = self.pipelines.find(&mut self.draft.needs, self.span, inputs, layouts, setup)?;
        let pushes = &inputs.program.reflection.push_constants;
        let mut packed = Packed::default();
        pushes.iter().for_each(|push| packed.start(&push.block, facts));
        packed.assign(&inputs.push_constants, |holder| Some(&pushes[holder].block), &mut self.draft.buffers)?;
        let Packed { bytes: mut push_constants, advances, mut addresses } = packed;
        push_constants.resize(self.pipelines.plans[pipeline].push_range.map_or(0, |(_, size)| size as usize), 0);

        addresses.retain(|patch| patch.offset + 8 <= push_constants.len() as u64);

        let addressed = &self.draft.buffers.addressed;
        if !addressed.is_empty() {
            self.draft.needs.require_feature(self.span, Feature::BufferDeviceAddress)?;
        }
        // An earlier shader may have copied any address to where this one reads it.
        if uses_addresses(&inputs.program) {
            addressed.iter().for_each(|buffer| touch_storage(&mut self.accesses, Object::Buffer(*buffer)));
        }
        Ok(Bindings { step: self.step, pipeline, descriptors, push_constants, advances, addresses })
    }
}

/// The views of each Vulkan draw that a draw takes; `None` without multiview.
pub(super) fn view_masks(draw: &Draw, caps: &DeviceCaps) -> Vec<Option<u32>> {
    let each = (0..draw.attachments.layers.min(u32::BITS)).map(|view| 1 << view);
    match draw.given.multiview {
        false => vec![None],
        true if caps.mixes_views => each.map(Some).collect(),
        true => vec![Some(each.sum())],
    }
}

/// The number of colour locations, up to the last that has an attachment.
fn locations(attachments: &Attachments) -> u32 {
    attachments.colors.last().map_or(0, |last| last.location.0.saturating_add(1))
}

/// The viewport and scissor in the rows of the target, which `flips` counts from the bottom.
fn area(
    viewport: Option<vk::Viewport>,
    scissor: Option<Rect>,
    [width, height]: [u32; 2],
    flips: bool,
) -> (vk::Viewport, vk::Rect2D) {
    let whole =
        vk::Viewport { x: 0.0, y: 0.0, width: width as f32, height: height as f32, min_depth: 0.0, max_depth: 1.0 };
    let mut viewport = viewport.unwrap_or(whole);
    let given = scissor.unwrap_or(Rect { x: 0, y: 0, width, height });
    let x = given.x.min(width);
    let mut y = given.y.min(height);
    let extent = vk::Extent2D { width: given.width.min(width - x), height: given.height.min(height - y) };
    if flips {
        viewport.y = whole.height - viewport.y - viewport.height;
        y = height - y - extent.height;
    }
    (viewport, vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent })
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
