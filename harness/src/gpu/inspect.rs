//! Shows a plan's pipelines to the validation layer, without running them.

use std::sync::atomic::Ordering;

use super::{Gpu, Message, PipelineCache};
use crate::plan::Plan;

impl Gpu {
    /// What the layer says of the modules of a plan and, if `whole`, of its pipelines.
    ///
    /// A call that draws an error does not reach the driver, so the plan may be as wrong as it likes.
    pub(crate) fn inspect(&mut self, plan: &Plan, whole: bool) -> Vec<Message> {
        let mut messages = Vec::new();
        let Some(device) = self.device(&plan.device).ok().filter(|_| self.info().layer.is_some()) else {
            return messages;
        };
        let inbox = &self.instance.inbox;
        inbox.refuses_errors.store(true, Ordering::Relaxed);
        for (pipeline, span) in plan.pipelines.iter().zip(plan.first_uses()) {
            // Why it could not be made is in the messages.
            let _ = PipelineCache::default().get(&device, pipeline, || whole);
            inbox.deliver(span, &plan.allowed_messages, &mut messages);
        }
        inbox.refuses_errors.store(false, Ordering::Relaxed);
        messages
    }
}
