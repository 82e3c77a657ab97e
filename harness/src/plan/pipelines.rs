//! Keeps one of each pipeline that a plan uses, and asks the device for what its program needs.

use std::collections::HashSet;
use std::sync::Arc;

use super::needs::Needs;
use super::{LayoutBinding, PipelinePlan, PipelineSetup, ProgramCode, Result, stage_flags};
use crate::emitter::source::Span;
use crate::resolve::{Inputs, specialized};
use crate::scene::{ProgramId, Scene};

pub(super) struct Pipelines<'a> {
    scene: &'a Scene,
    pub plans: Vec<PipelinePlan>,
    /// The programs whose needs have been asked for.
    admitted: HashSet<ProgramId>,
}

impl<'a> Pipelines<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self { scene, plans: Vec::new(), admitted: HashSet::new() }
    }

    /// Asks for what a program's modules need, on its first use.
    pub fn admit(&mut self, needs: &mut Needs, inputs: &Inputs) -> Result<()> {
        if self.admitted.insert(inputs.id) {
            needs.require_for_program(&self.scene[inputs.id].span, &inputs.program)?;
        }
        Ok(())
    }

    /// The index of the pipeline for one draw or dispatch.
    pub fn find(
        &mut self,
        needs: &mut Needs,
        span: &Span,
        inputs: &Inputs,
        bindings: Vec<LayoutBinding>,
        setup: PipelineSetup,
    ) -> Result<usize> {
        let pushes = &inputs.program.reflection.push_constants;
        let size = pushes.iter().map(|push| push.block.size.max(1)).max();
        needs.within(span, "bytes of push constants", size.unwrap_or(0), needs.caps.limits.max_push_constants_size)?;
        let stages = stage_flags(pushes.iter().flat_map(|push| push.stages.iter().copied()));
        let plan = PipelinePlan {
            code: ProgramCode(Arc::clone(&inputs.program)),
            bindings,
            push_range: size.map(|size| (stages, size.next_multiple_of(4))),
            constants: inputs.constants.iter().map(|(&(stage, id), bytes)| (stage, id, bytes.clone())).collect(),
            subgroups: needs.subgroups(&self.scene[inputs.id])?,
            setup,
        };
        if let Some(known) = self.plans.iter().rposition(|known| *known == plan) {
            return Ok(known);
        }
        for module in inputs.program.modules.iter().filter(|module| module.stage.has_work_groups()) {
            let has_constants = inputs.constants.keys().any(|(stage, _)| *stage == module.stage);
            let stage = has_constants.then(|| specialized(module, &inputs.constants)).flatten();
            needs.require_workgroup(span, module.stage, stage.as_ref().map_or(&module.needs, |stage| &stage.needs))?;
        }
        self.plans.push(plan);
        Ok(self.plans.len() - 1)
    }
}
