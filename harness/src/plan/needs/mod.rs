//! Works out what a scene needs of the device: what it states, and what its shaders and state imply.
//!
//! Whatever the device lacks becomes a skip that names it, and whatever it has is added to the plan's request.

mod formats;
mod limits;
mod memory;
mod shaders;
mod spirv_environment;
mod state;

use std::fmt::Display;

use ash::vk;

pub(crate) use limits::{component_limits, per_stage_limits};
pub(super) use memory::{Tally, image_bytes};

use super::{DeviceCaps, NEWEST_VULKAN, Plan, Planner, Result, feature_key, lacks};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Refusal, Requirement, Scene};

impl Plan {
    /// Skips a scene for a requirement that it states, before any time goes on compiling it.
    pub fn check_requirements(scene: &Scene, caps: &DeviceCaps) -> Result<()> {
        let checked = scene.requirements.iter().try_for_each(|requirement| check(requirement, caps));
        checked.map_err(|refusal| scene.rules.unsupported.apply(refusal))
    }
}

fn check(Spanned { value: requirement, span }: &Spanned<Requirement>, caps: &DeviceCaps) -> Result<()> {
    let (has, what) = match requirement {
        Requirement::Feature(name) if !caps.known_features.contains(&feature_key(name)) => {
            let error = span.error(format!("shaderproof cannot enable the feature {name}"));
            return Err(Refusal::Unsupported(error.suggest(&feature_key(name), &caps.known_features)));
        }
        &Requirement::ApiVersion(version) if version >> 12 > NEWEST_VULKAN >> 12 => {
            let newest = vk::api_version_minor(NEWEST_VULKAN);
            return Err(Refusal::Unsupported(span.error(format!("shaderproof uses no Vulkan past 1.{newest}"))));
        }
        Requirement::Feature(name) => (caps.has_feature(name), format!("the feature {name}")),
        Requirement::Property(name) => (caps.properties.contains(&feature_key(name)), format!("the property {name}")),
        Requirement::DeviceExtension(name) => (caps.extensions.contains(name), format!("the extension {name}")),
        Requirement::InstanceExtension(name) => {
            (caps.instance_extensions.contains(name), format!("the instance extension {name}"))
        }
        &Requirement::ApiVersion(version) => (
            caps.api_version >= version,
            format!(
                "Vulkan {}.{}.{}",
                vk::api_version_major(version),
                vk::api_version_minor(version),
                vk::api_version_patch(version)
            ),
        ),
        &Requirement::SubgroupOperations(flags) => (
            caps.subgroup_operations.contains(flags),
            format!("the subgroup operations {:?}", flags & !caps.subgroup_operations),
        ),
        &Requirement::SubgroupStages(flags) => (
            caps.subgroup_stages.contains(flags),
            format!("subgroup operations in the stages {:?}", flags & !caps.subgroup_stages),
        ),
    };
    if has { Ok(()) } else { Err(lacks(span, what)) }
}

impl Planner<'_> {
    pub(super) fn require(&mut self, requirement: &Spanned<Requirement>) -> Result<()> {
        check(requirement, self.caps)?;
        match &requirement.value {
            Requirement::Feature(name) => self.enable(name),
            Requirement::DeviceExtension(name) => drop(self.plan.device.extensions.insert(name.clone())),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn require_feature(&mut self, span: &Span, name: &str) -> Result<()> {
        if !self.caps.has_feature(name) {
            return Err(lacks(span, format!("the feature {name}")));
        }
        self.enable(name);
        Ok(())
    }

    /// Requires each feature whose condition holds.
    fn require_features(&mut self, span: &Span, features: &[(bool, &str)]) -> Result<()> {
        features.iter().filter(|(needed, _)| *needed).try_for_each(|(_, name)| self.require_feature(span, name))
    }

    /// The same for features of the portability subset, all of which any other device has.
    pub(super) fn require_of_subset(&mut self, span: &Span, features: &[(bool, &str)]) -> Result<()> {
        if self.caps.is_subset() { self.require_features(span, features) } else { Ok(()) }
    }

    fn require_extension(&mut self, span: &Span, name: &str) -> Result<()> {
        self.require(&span.with(Requirement::DeviceExtension(name.into())))
    }

    /// Enables a feature if the device has it, for a need that cannot be shown for certain.
    fn enable(&mut self, name: &str) {
        self.plan.device.features.extend(self.caps.features.get(&feature_key(name)).cloned());
    }

    /// Skips the scene if it needs more of something than the device's limit.
    pub(super) fn within<N: PartialOrd + Display>(
        &self,
        span: &Span,
        what: impl Display,
        needed: N,
        most: N,
    ) -> Result<()> {
        if needed > most { Err(lacks(span, format!("room for {needed} {what}: its limit is {most}"))) } else { Ok(()) }
    }
}
