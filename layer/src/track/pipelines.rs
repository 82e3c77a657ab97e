//! Shader modules and pipelines.

use std::sync::{Arc, Mutex, OnceLock};

use ash::vk;

use super::Unrecordable;
use super::descriptors::PipelineLayout;
use super::dynamic::FixedFunctions;
use super::spirv::Usage;
use crate::format::Stage;

pub struct Module {
    pub words: Vec<u32>,
    pub name: Mutex<String>,
}

#[derive(Default)]
pub struct Pipeline {
    pub serial: usize,
    pub name: Mutex<String>,
    /// [`Stage::shader`] is not set.
    pub stages: Vec<(Stage, Arc<Module>)>,
    pub layout: Arc<PipelineLayout>,
    pub fixed: FixedFunctions,
    pub dynamic: Vec<vk::DynamicState>,
    pub unrecordable: Option<Unrecordable>,
    pub usage: OnceLock<Usage>,
}

impl Pipeline {
    /// What its shaders use. It is worked out only for a pipeline that a chosen frame uses.
    pub fn usage(&self) -> &Usage {
        self.usage.get_or_init(|| {
            let mut usage = Usage::default();
            for (stage, module) in &self.stages {
                usage.add(&module.words, stage.stage.0, &stage.entry);
            }
            usage
        })
    }
}
