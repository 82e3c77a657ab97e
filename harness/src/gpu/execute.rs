//! A physical device, the logical devices made for it, and the running of a plan.

use std::sync::Arc;
use std::time::Duration;

use shaderproof_emitter::source::Span;

use super::device::{self, Device};
use super::instance::{self, DeviceInfo, Instance, Physical, SetupError};
use super::pipeline::PipelineCache;
use super::record::Recorder;
use super::validation::{Message, Validation};
use super::{GpuError, caps};
use crate::plan::{DeviceCaps, DeviceRequest, Plan, PlannedCheck};

/// Logical devices kept, each for one set of features.
const KEPT_DEVICES: usize = 6;

/// The executor.
pub struct Gpu {
    /// With the requests that led to each; the most recently used is last.
    devices: Vec<(DeviceRequest, Vec<DeviceRequest>, Arc<Device>)>,
    pub(crate) physical: Physical,
    pub(crate) instance: Arc<Instance>,
    caps: DeviceCaps,
    timeout: Duration,
}

impl Gpu {
    /// Opens the best device that matches `wanted`. A submission may take `timeout`.
    pub fn open(wanted: Option<&str>, validation: Validation, timeout: Duration) -> Result<Self, SetupError> {
        let mut gpu = Self::on(Instance::new(validation, &[])?, wanted, timeout)?;
        gpu.caps.tries_unlisted_textures = validation == Validation::Off;
        Ok(gpu)
    }

    pub(crate) fn on(instance: Instance, wanted: Option<&str>, timeout: Duration) -> Result<Self, SetupError> {
        let mut physicals = instance.devices()?;
        let infos: Vec<_> = physicals.iter().map(|physical| physical.info.clone()).collect();
        let physical = physicals.swap_remove(instance::choose(&infos, wanted)?);
        let caps = caps::query(&instance, physical.raw)?;
        let mut gpu = Self { devices: Vec::new(), physical, instance: Arc::new(instance), caps, timeout };
        gpu.device(&DeviceRequest::default())?;
        // What the layer says of its own settings is no case's doing.
        gpu.instance.inbox.deliver(None, &[], &mut Vec::new());
        Ok(gpu)
    }

    /// The device.
    pub fn info(&self) -> &DeviceInfo {
        &self.physical.info
    }

    /// What the device offers.
    pub fn caps(&self) -> &DeviceCaps {
        &self.caps
    }

    pub(crate) fn device(&mut self, request: &DeviceRequest) -> Result<Arc<Device>, GpuError> {
        self.devices.retain(|(.., device)| !device.is_hung());
        let entry = match self.devices.iter().position(|(_, requests, _)| requests.contains(request)) {
            Some(index) => self.devices.remove(index),
            None => {
                let full = device::complete(request, &self.caps);
                let mut entry = match self.devices.iter().position(|(known, ..)| *known == full) {
                    Some(index) => self.devices.remove(index),
                    None => (full.clone(), Vec::new(), Arc::new(Device::new(&self.instance, &self.physical, &full)?)),
                };
                entry.1.push(request.clone());
                entry
            }
        };
        self.devices.drain(..self.devices.len().saturating_sub(KEPT_DEVICES - 1));
        let device = Arc::clone(&entry.2);
        self.devices.push(entry);
        Ok(device)
    }

    /// Runs a plan. `judge` gets the checks of each read with the bytes of its sources, and
    /// `messages` what the validation layer says, even if the run then fails.
    pub(crate) fn run(
        &mut self,
        plan: &Plan,
        pipelines: &mut PipelineCache,
        judge: &mut dyn FnMut(&[PlannedCheck], &[&[u8]]),
        messages: &mut Vec<Message>,
    ) -> Result<(), GpuError> {
        let result =
            self.device(&plan.device).and_then(|device| self.run_on(&device, plan, pipelines, judge, messages));
        self.instance.inbox.deliver(None, &plan.allowed_messages, messages);
        result
    }

    fn run_on(
        &self,
        device: &Arc<Device>,
        plan: &Plan,
        cache: &mut PipelineCache,
        judge: &mut dyn FnMut(&[PlannedCheck], &[&[u8]]),
        messages: &mut Vec<Message>,
    ) -> Result<(), GpuError> {
        let deliver =
            |span: Option<&Span>, messages: &mut _| self.instance.inbox.deliver(span, &plan.allowed_messages, messages);
        deliver(None, messages);
        let mut pipelines = Vec::new();
        for (pipeline, span) in plan.pipelines.iter().zip(plan.first_uses()) {
            let known = messages.len();
            let made = cache.get(device, pipeline, || {
                deliver(span, messages);
                !messages[known..].iter().any(Message::fails)
            });
            deliver(span, messages);
            pipelines.push(made?);
        }
        let mut recorder = Recorder::new(device, plan, &pipelines)?;
        deliver(None, messages);
        for op in &plan.ops {
            recorder.record(op)?;
            deliver(Some(&op.span), messages);
            if recorder.is_full() {
                recorder.flush(self.timeout, judge)?;
                deliver(None, messages);
            }
        }
        recorder.flush(self.timeout, judge)
    }
}
