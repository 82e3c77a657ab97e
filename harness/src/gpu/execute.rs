//! A physical device, the logical devices made for it, and the running of a plan.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::device::{self, Device};
use super::exclusion::shared;
use super::instance::{self, DeviceInfo, Instance, Physical, SetupError};
use super::layer_settings::muting_settings;
use super::pipeline::PipelineCache;
use super::record::Recorder;
use super::stopwatch::{PassTime, pass_times};
use super::supplies::Supplies;
use super::validation::{Inbox, Message, Validation};
use super::{GpuError, caps, listening};
use crate::emitter::source::Span;
use crate::plan::{DeviceCaps, DeviceRequest, Plan};
use crate::resolve::Sink;

/// Logical devices kept, each for one set of features.
const KEPT_DEVICES: usize = 6;

/// A logical device that later cases may use again.
#[derive(Clone)]
struct Kept {
    enabled: DeviceRequest,
    /// What the layer said as it was made. Each case that uses it hears this, so order does not matter.
    messages: Vec<Message>,
    device: Arc<Device>,
    /// Supplies that no plan is using.
    spares: Arc<Mutex<Vec<Supplies>>>,
}

/// A kept device, after the requests that led to it.
type Requested = (Vec<DeviceRequest>, Kept);

/// The executor. Clones share their logical devices, and may run plans on several threads at once.
#[derive(Clone)]
pub struct Gpu {
    /// The most recently used is last.
    devices: Arc<Mutex<Vec<Requested>>>,
    pub(crate) physical: Physical,
    pub(crate) instance: Arc<Instance>,
    caps: DeviceCaps,
    timeout: Duration,
    /// What the layer says of its own settings for every device, which is no case's doing.
    settings_messages: Vec<Message>,
}

impl Gpu {
    /// Opens the best device that matches `wanted`. A submission may take `timeout`.
    pub fn open(wanted: Option<&str>, validation: Validation, timeout: Duration) -> Result<Self, SetupError> {
        let muting = if validation == Validation::Off { Vec::new() } else { muting_settings(validation) };
        if !muting.is_empty() {
            return Err(SetupError::LayerMuted(muting));
        }
        let mut gpu = shared(|| Self::on(Instance::new(validation, &[])?, wanted, timeout))?;
        gpu.caps.tries_unlisted_textures = validation == Validation::Off;
        Ok(gpu)
    }

    pub(crate) fn on(instance: Instance, wanted: Option<&str>, timeout: Duration) -> Result<Self, SetupError> {
        let mut physicals = instance.devices()?;
        let infos: Vec<_> = physicals.iter().map(|physical| physical.info.clone()).collect();
        let physical = physicals.swap_remove(instance::choose(&infos, wanted)?);
        let caps = caps::query(&instance, physical.raw)?;
        let mut gpu = Self {
            devices: Arc::default(),
            physical,
            instance: Arc::new(instance),
            caps,
            timeout,
            settings_messages: Vec::new(),
        };
        let plain = gpu.keep(&DeviceRequest::default())?;
        if gpu.instance.layer.is_some() {
            listening::check(&plain.device, &gpu.instance.inbox)?;
        }
        gpu.settings_messages = plain.messages;
        Ok(gpu)
    }

    /// A clone. That of a CPU device makes its own logical devices, as lavapipe compiles on each one's queue.
    pub fn for_another_thread(&self) -> Self {
        if self.info().is_cpu() { Self { devices: Arc::default(), ..self.clone() } } else { self.clone() }
    }

    /// The device.
    pub fn info(&self) -> &DeviceInfo {
        &self.physical.info
    }

    /// What the device offers.
    pub fn caps(&self) -> &DeviceCaps {
        &self.caps
    }

    /// The logical device for a request.
    pub(crate) fn device(&self, request: &DeviceRequest) -> Result<Arc<Device>, GpuError> {
        Ok(self.keep(request)?.device)
    }

    fn keep(&self, request: &DeviceRequest) -> Result<Kept, GpuError> {
        Inbox::enlist();
        let mut devices = self.devices.lock().unwrap_or_else(PoisonError::into_inner);
        devices.retain(|(_, kept)| !kept.device.is_hung());
        let (requests, kept) = match devices.iter().position(|(requests, _)| requests.contains(request)) {
            Some(index) => devices.remove(index),
            None => {
                let enabled = device::complete(request, &self.caps);
                let (mut requests, kept) = match devices.iter().position(|(_, kept)| kept.enabled == enabled) {
                    Some(index) => devices.remove(index),
                    None => {
                        let device =
                            Arc::new(shared(|| Device::new(&self.instance, &self.physical, &self.caps, &enabled))?);
                        let mut messages = Vec::new();
                        self.instance.inbox.deliver(None, &[], &mut messages);
                        (Vec::new(), Kept { enabled, messages, device, spares: Arc::default() })
                    }
                };
                requests.push(request.clone());
                (requests, kept)
            }
        };
        devices.push((requests, kept.clone()));
        let excess = devices.len().saturating_sub(KEPT_DEVICES);
        devices.drain(..excess);
        Ok(kept)
    }

    /// Runs a plan. `messages` gets what the validation layer says, even if the run then fails.
    pub(crate) fn run(
        &mut self,
        plan: &Plan,
        pipelines: &mut PipelineCache,
        sink: Sink,
        messages: &mut Vec<Message>,
    ) -> Result<Vec<PassTime>, GpuError> {
        let mut listed = plan.images.iter().filter(|image| !image.unlisted);
        if let Some(lacked) = listed.find_map(|image| caps::lacked_for(&self.instance, self.physical.raw, image)) {
            return Err(GpuError::Lacks(lacked));
        }
        let kept = self.keep(&plan.device)?;
        if let Some(extension) =
            kept.enabled.extensions.iter().find(|name| kept.messages.iter().any(|message| message.disowns(name)))
        {
            return Err(GpuError::LayerTooOld(extension.clone()));
        }
        let heard =
            |message: &Message| Message { allowed: plan.allowed_messages.contains(&message.id), ..message.clone() };
        let is_news = |message: &&Message| self.settings_messages.iter().all(|known| known.id != message.id);
        messages.extend(kept.messages.iter().filter(is_news).map(heard));
        let result = shared(|| self.run_on(&kept, plan, pipelines, sink, messages));
        self.instance.inbox.deliver(None, &plan.allowed_messages, messages);
        result
    }

    fn run_on(
        &self,
        Kept { device, spares, .. }: &Kept,
        plan: &Plan,
        cache: &mut PipelineCache,
        sink: Sink,
        messages: &mut Vec<Message>,
    ) -> Result<Vec<PassTime>, GpuError> {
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
        let spares = || spares.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = spares().pop();
        let mut supplies = spare.map_or_else(|| Supplies::new(device), Ok)?;
        let mut recorder = Recorder::new(device, plan, &pipelines, &mut supplies)?;
        deliver(None, messages);
        for (frame, op) in plan.timeline() {
            recorder.record(op, frame)?;
            deliver(Some(&op.span), messages);
            if recorder.is_full() {
                recorder.flush(self.timeout, sink)?;
                deliver(None, messages);
            }
        }
        recorder.flush(self.timeout, sink)?;
        let times = pass_times(&plan.timers, &recorder.times);
        drop(recorder);
        // After an error they may be half recorded, and are dropped instead.
        spares().push(supplies);
        Ok(times)
    }
}

#[cfg(test)]
mod tests {
    use crate::formats::{self, ProjectDefaults};
    use crate::harness::{Config, Harness};

    #[test]
    fn scenes_leave_no_vulkan_object_or_memory_behind() {
        let mut harness = Harness::new(&Config { cache: None, ..Config::default() }).unwrap();
        for name in ["passes/shadow-map", "compute/interference", "compute/running-sum"] {
            let path = format!("{}/../scenes/{name}.toml", env!("CARGO_MANIFEST_DIR"));
            let execution =
                harness.execute(&formats::load(path.as_ref(), &ProjectDefaults::default()).unwrap()).unwrap();
            assert!(execution.failures.is_empty() && execution.checks > 0);
        }
        let gpu = &harness.gpu;
        let mut devices = gpu.devices.lock().unwrap();
        assert!(devices.iter().all(|(_, kept)| kept.device.allocator().generate_report().allocations.is_empty()));
        // The layer reports each object that outlives its device.
        devices.clear();
        let mut messages = Vec::new();
        gpu.instance.inbox.deliver(None, &[], &mut messages);
        assert_eq!(messages, []);
    }
}
