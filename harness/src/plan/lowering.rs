//! Takes the ops of each frame in turn, until the frames start to repeat.

use std::ops::Range;

use super::buffers::Buffers;
use super::calls::{Call, view_masks};
use super::draft::Draft;
use super::images::Images;
use super::needs::{Needs, Tally};
use super::pipelines::Pipelines;
use super::rays::Structures;
use super::transfers::Transfers;
use super::{Command, DeviceCaps, Object, Op, Plan, Result};
use crate::resolve::{self, Action, Resolved};
use crate::scene::Timed;

pub(super) fn lower(resolved: &Resolved, caps: &DeviceCaps) -> Result<Plan> {
    let scene = resolved.scene;
    let mut needs = Needs::new(caps, scene.rules);
    scene.requirements.iter().try_for_each(|requirement| needs.require(requirement))?;
    let mut lowering = Lowering {
        draft: Draft { needs, buffers: Buffers::new(scene)?, structures: Structures::new(scene), ops: Vec::new() },
        images: Images::new(resolved),
        pipelines: Pipelines::new(scene),
        tally: Tally::default(),
        timed: &scene.timed,
    };
    match resolved.ops.first() {
        Some(first) if scene.frames > 1 => lowering.frames(resolved, first)?,
        _ => resolved.ops.iter().try_for_each(|op| lowering.op(op))?,
    }
    let Lowering { draft: Draft { needs, buffers, structures, ops }, images, pipelines, .. } = lowering;
    let mut images = images.plans;
    // An image has one layout at a time, so one that an op uses in two ways stays general.
    for Op { accesses, .. } in &ops {
        for (index, (object, access)) in accesses.iter().enumerate() {
            if let Object::Image(image) = object
                && accesses[..index].iter().any(|(other, way)| other == object && way != access)
            {
                images[image.0].general = true;
            }
        }
    }
    Ok(Plan {
        device: needs.request,
        buffers: buffers.plans,
        images,
        structures: structures.plans,
        pipelines: pipelines.plans,
        ops,
        timers: scene.timed.iter().map(|timed| timed.name.clone()).collect(),
        allowed_messages: scene.allowed_messages.iter().map(|waiver| waiver.name.clone()).collect(),
        unlisted: needs.unlisted,
    })
}

struct Lowering<'a> {
    draft: Draft<'a>,
    images: Images,
    pipelines: Pipelines<'a>,
    tally: Tally,
    timed: &'a [Timed],
}

impl Lowering<'_> {
    /// A frame that checks nothing and leaves the images as it found them stands for all up to the next check.
    fn frames(&mut self, resolved: &Resolved, first: &resolve::Op) -> Result<()> {
        let frames = resolved.scene.frames;
        let checked = resolved
            .ops
            .iter()
            .filter_map(|op| if let Action::Read(read) = &op.action { Some(read.frame) } else { None });
        let checked: Vec<_> = checked.collect();
        let mut frame = 0;
        while frame < frames {
            let before = self.images.states.clone();
            let marker = self.draft.ops.len();
            self.draft.push(&first.span, Vec::new(), Command::Frames(Range::default()));
            resolved.ops_in(frame).try_for_each(|op| self.op(op))?;
            let next_check = checked.iter().copied().filter(|checked| *checked >= frame).min().unwrap_or(frames);
            // The first frame also puts bytes in buffers that nothing has used yet.
            let repeats = frame > 0 && self.images.states == before;
            let end = if repeats { next_check.max(frame + 1) } else { frame + 1 };
            self.draft.ops[marker].command = Command::Frames(frame..end);
            frame = end;
        }
        Ok(())
    }

    fn op(&mut self, op: &resolve::Op) -> Result<()> {
        let Self { draft, images, pipelines, tally, timed } = self;
        let start = draft.ops.len();
        let span = &op.span;
        let step = op.step;
        match &op.action {
            Action::Draw(draw) => view_masks(draw, draft.needs.caps).into_iter().try_for_each(|view_mask| {
                Call { draft, images, pipelines, span, step, accesses: Vec::new() }.draw(draw, view_mask)
            }),
            Action::Dispatch(dispatch) => {
                Call { draft, images, pipelines, span, step, accesses: Vec::new() }.dispatch(dispatch)
            }
            &Action::Fill(surface, fill) => Transfers { draft, images, span }.fill(surface, fill),
            &Action::CopyImage { from, to } => images.copy(draft, span, from, to),
            &Action::Blit { from, to, filter } => Transfers { draft, images, span }.blit(from, to, filter),
            &Action::Transfer(transfer) => Transfers { draft, images, span }.region(transfer),
            &Action::GenerateMips(image) => Transfers { draft, images, span }.generate_mips(image),
            &Action::Write { buffer, offset, bytes } => Transfers { draft, images, span }.write(buffer, offset, bytes),
            &Action::Copy { from, to } => Transfers { draft, images, span }.copy(from, to),
            Action::Read(read) => Transfers { draft, images, span }.read(read),
        }?;
        // Uploads and builds come before a call's own op, and are no part of its time.
        let first_timed = match op.action {
            Action::Read(_) => draft.ops.len(),
            _ => (start..draft.ops.len()).find(|&at| draft.ops[at].command.bindings().is_some()).unwrap_or(start),
        };
        let next = timed.partition_point(|timed| timed.steps.end <= step);
        let timer = timed.get(next).is_some_and(|timed| timed.steps.contains(&step)).then_some(next);
        draft.ops[first_timed..].iter_mut().for_each(|op| op.timer = timer);
        tally.count(&draft.buffers.plans, &images.plans, &draft.ops);
        tally.require_room(&draft.needs, span)
    }
}
