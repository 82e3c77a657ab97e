//! Shows a plan's pipelines to the validation layer, without running them.

use std::sync::atomic::Ordering;

use super::exclusion::shared;
use super::{Gpu, GpuError, Message, PipelineCache};
use crate::plan::Plan;

impl Gpu {
    /// What the layer says of the modules of a plan and, if `whole`, of its pipelines.
    ///
    /// A call that draws an error does not reach the driver, so the plan may be as wrong as it likes.
    /// Fails if Vulkan does for a reason that the layer does not give.
    pub(crate) fn inspect(&mut self, plan: &Plan, whole: bool) -> Result<Vec<Message>, GpuError> {
        let mut messages = Vec::new();
        let mut failure = None;
        if self.info().layer.is_none() {
            return Ok(messages);
        }
        let device = self.device(&plan.device)?;
        let inbox = &self.instance.inbox;
        inbox.refuses_errors.store(true, Ordering::Relaxed);
        for (pipeline, span) in plan.pipelines.iter().zip(plan.first_uses()) {
            let error = shared(|| PipelineCache::default().get(&device, pipeline, || whole).err());
            failure = failure.or(error.filter(|error| !matches!(error, GpuError::InvalidShader)));
            inbox.deliver(span, &plan.allowed_messages, &mut messages);
        }
        inbox.refuses_errors.store(false, Ordering::Relaxed);
        failure.filter(|_| messages.iter().all(|message| !message.is_error)).map_or(Ok(messages), Err)
    }
}
