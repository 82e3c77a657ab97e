//! Changes and swaps what a pipeline describes: attributes, outputs and specialization constants.

use super::call::{Call, Edited, there};
use super::values::Change;
use crate::emitter::reflection::{Location, Numeric, Scalar, SpecializationConstant, Variable};
use crate::plan::{DrawCall, Graphics, PipelinePlan};
use crate::resolve::slots;
use crate::texel::Format;

fn pipeline_of(call: &mut Call) -> Edited<PipelinePlan> {
    let index = call.bindings()?.pipeline;
    Ok(call.plan.pipelines[index].clone())
}

pub(super) fn use_pipeline(call: &mut Call, pipeline: PipelinePlan) -> Edited {
    let pipelines = &mut call.plan.pipelines;
    let index = pipelines.iter().position(|known| *known == pipeline).unwrap_or_else(|| {
        pipelines.push(pipeline);
        pipelines.len() - 1
    });
    call.bindings()?.pipeline = index;
    Ok(())
}

pub(super) fn change_constant(call: &mut Call, constant: &SpecializationConstant, change: Change) -> Edited {
    let mut pipeline = pipeline_of(call)?;
    there(pipeline.constants.iter().find(|(_, id, _)| *id == constant.id))?;
    for (_, _, bytes) in pipeline.constants.iter_mut().filter(|(_, id, _)| *id == constant.id) {
        change.fields(constant.scalar, &[0], bytes);
    }
    use_pipeline(call, pipeline)
}

pub(super) fn swap_constants(call: &mut Call, [a, b]: [&SpecializationConstant; 2]) -> Edited {
    let mut pipeline = pipeline_of(call)?;
    for (_, id, _) in &mut pipeline.constants {
        if [a.id, b.id].contains(id) {
            *id = if *id == a.id { b.id } else { a.id };
        }
    }
    use_pipeline(call, pipeline)
}

pub(super) fn change_attribute(call: &mut Call, variable: &Variable, is_split: bool, change: Change) -> Edited {
    let pipeline = call.bindings()?.pipeline;
    for slot in slots(std::slice::from_ref(variable)) {
        let attributes = &there(call.plan.pipelines[pipeline].graphics())?.attributes;
        let index = there(attributes.iter().position(|attribute| attribute.location == slot.location))?;
        let attribute = attributes[index];
        let (old, offset) = call.draw()?.vertex_buffers[index];
        let ty = if is_split { Numeric::vector(Scalar::F64, slot.ty.rows / 2) } else { slot.ty };
        let doubles = Format::of(ty.scalar, attribute.format.size() as u32 / 8);
        let format = if is_split { there(doubles)? } else { attribute.format };
        let first = (variable.component * 4 / ty.scalar.size().max(4)) as usize;
        // The draws of many meshes in one buffer share one copy of it.
        let stride = if attribute.stride == 0 { u64::MAX } else { attribute.stride.into() };
        let phase = offset % stride;
        call.draw()?.vertex_buffers[index].0 = call.other_buffer(old, phase, |data| {
            for start in (phase as usize..data.len()).step_by(stride as usize) {
                change.texel(format, first..first + ty.rows as usize, &mut data[start..]);
            }
        });
    }
    Ok(())
}

/// Swaps each location of one variable with that of another, in the draw and in a copy of its pipeline.
fn rewire(
    call: &mut Call,
    [a, b]: [&Variable; 2],
    swap: impl Fn(&mut Graphics, &mut DrawCall, [Location; 2]) -> Option<()>,
) -> Edited {
    let mut pipeline = pipeline_of(call)?;
    let mut draw = call.draw()?.clone();
    for (a, b) in slots(std::slice::from_ref(a)).zip(slots(std::slice::from_ref(b))) {
        there(swap(there(pipeline.graphics_mut())?, &mut draw, [a.location, b.location]))?;
    }
    *call.draw()? = draw;
    use_pipeline(call, pipeline)
}

pub(super) fn swap_attributes(call: &mut Call, variables: [&Variable; 2]) -> Edited {
    rewire(call, variables, |graphics, draw, [a, b]| {
        let index = |location| graphics.attributes.iter().position(|attribute| attribute.location == location);
        let [first, second] = [index(a)?, index(b)?];
        graphics.attributes.swap(first, second);
        graphics.attributes[first].location = a;
        graphics.attributes[second].location = b;
        draw.vertex_buffers.swap(first, second);
        Some(())
    })
}

pub(super) fn swap_outputs(call: &mut Call, variables: [&Variable; 2]) -> Edited {
    rewire(call, variables, |graphics, draw, locations| {
        let colors = &mut graphics.pass.colors;
        let [a, b] = locations.map(|location| location.0 as usize);
        let (_, is_resolved) = (*colors.get(a)?)?;
        (is_resolved == (*colors.get(b)?)?.1).then_some(())?;
        let drawn_before = |end: usize| colors[..end].iter().flatten().count();
        let resolved_before = |end: usize| colors[..end].iter().flatten().filter(|(_, resolved)| *resolved).count();
        draw.attachments.swap(drawn_before(a), drawn_before(b));
        if is_resolved {
            let first = drawn_before(colors.len());
            draw.attachments.swap(first + resolved_before(a), first + resolved_before(b));
        }
        colors.swap(a, b);
        Some(())
    })
}
