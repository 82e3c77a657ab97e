//! Works out what a scene needs of the device: what it states, and what its shaders and state imply.
//!
//! Whatever the device lacks becomes a skip that names it, and whatever it has is added to the plan's request.

mod atomics;
mod formats;
mod limits;
mod memory;
mod rays;
mod shaders;
mod spirv_environment;
mod state;
mod work_groups;

use std::fmt::Display;

use ash::vk;

pub(crate) use limits::{component_limits, per_stage_limits};
pub(super) use memory::Tally;

use super::registry::extension_for_feature;
use super::{DeviceCaps, DeviceRequest, Feature, NEWEST_VULKAN, Plan, Property, Result, Unlisted, lacks, version_text};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Refusal, Requirement, Rules, Scene, Strictness};

/// Something that the device must offer.
#[derive(Clone, Copy)]
enum Need<'a> {
    Feature(Feature),
    Property(Property),
    Extension(&'a str),
    InstanceExtension(&'a str),
    ApiVersion(u32),
    SubgroupOperations(vk::SubgroupFeatureFlags),
    SubgroupStages(vk::ShaderStageFlags),
}

impl<'a> Need<'a> {
    /// Looks up what a scene states.
    fn stated(Spanned { value: requirement, span }: &'a Spanned<Requirement>) -> Result<Self> {
        Ok(match requirement {
            Requirement::Feature(name) => {
                let known = Feature::from_name(name).map(Self::Feature);
                known.or_else(|| extension_for_feature(name).map(Self::Extension)).ok_or_else(|| {
                    let names = Feature::all().map(|feature| feature.to_string());
                    Refusal::Unsupported(
                        span.error(format!("shaderproof cannot enable the feature {name}")).suggest(name, names),
                    )
                })?
            }
            Requirement::Property(name) => Self::Property(Property::from_name(name).ok_or_else(|| {
                Refusal::Unsupported(span.error(format!("shaderproof does not know the property {name}")))
            })?),
            &Requirement::ApiVersion(version) if version >> 12 > NEWEST_VULKAN >> 12 => {
                let newest = vk::api_version_minor(NEWEST_VULKAN);
                return Err(Refusal::Unsupported(span.error(format!("shaderproof uses no Vulkan past 1.{newest}"))));
            }
            &Requirement::ApiVersion(version) => Self::ApiVersion(version),
            Requirement::DeviceExtension(name) => Self::Extension(name),
            Requirement::InstanceExtension(name) => Self::InstanceExtension(name),
            &Requirement::SubgroupOperations(flags) => Self::SubgroupOperations(flags),
            &Requirement::SubgroupStages(flags) => Self::SubgroupStages(flags),
        })
    }

    fn is_met(self, caps: &DeviceCaps) -> bool {
        match self {
            Self::Feature(feature) => caps.has_feature(feature),
            Self::Property(property) => caps.properties.contains(&property),
            Self::Extension(name) => caps.extensions.contains(name),
            Self::InstanceExtension(name) => caps.instance_extensions.contains(name),
            Self::ApiVersion(version) => caps.api_version >= version,
            Self::SubgroupOperations(flags) => caps.subgroup_operations.contains(flags),
            Self::SubgroupStages(flags) => caps.subgroup_stages.contains(flags),
        }
    }

    /// Skips the scene unless the device meets it.
    fn check(self, span: &Span, caps: &DeviceCaps) -> Result<()> {
        if self.is_met(caps) {
            return Ok(());
        }
        let what = match self {
            Self::Feature(feature) => format!("the feature {feature}"),
            Self::Property(property) => format!("the property {property}"),
            Self::Extension(name) => format!("the extension {name}"),
            Self::InstanceExtension(name) => format!("the instance extension {name}"),
            Self::ApiVersion(version) => format!("Vulkan {}", version_text(version)),
            Self::SubgroupOperations(flags) => {
                format!("the subgroup operations {:?}", flags & !caps.subgroup_operations)
            }
            Self::SubgroupStages(flags) => {
                format!("subgroup operations in the stages {:?}", flags & !caps.subgroup_stages)
            }
        };
        Err(lacks(span, what))
    }
}

impl Plan {
    /// Skips a scene for a requirement that it states, before any time goes on compiling it.
    pub fn check_requirements(scene: &Scene, caps: &DeviceCaps) -> Result<()> {
        let checked = scene.requirements.iter().try_for_each(|stated| Need::stated(stated)?.check(&stated.span, caps));
        checked.map_err(|refusal| scene.rules.unsupported.apply(refusal))
    }
}

/// What a plan has asked of the device so far.
pub(super) struct Needs<'a> {
    pub caps: &'a DeviceCaps,
    pub rules: Rules,
    pub request: DeviceRequest,
    /// What the device must be shown to handle first.
    pub unlisted: Vec<Spanned<Unlisted>>,
}

impl<'a> Needs<'a> {
    pub(super) fn new(caps: &'a DeviceCaps, rules: Rules) -> Self {
        Self { caps, rules, request: DeviceRequest::default(), unlisted: Vec::new() }
    }

    pub(super) fn is_strict(&self) -> bool {
        self.rules.strictness == Strictness::Strict
    }

    pub(super) fn require(&mut self, requirement: &Spanned<Requirement>) -> Result<()> {
        self.need(&requirement.span, Need::stated(requirement)?)
    }

    fn need(&mut self, span: &Span, need: Need<'_>) -> Result<()> {
        need.check(span, self.caps)?;
        match need {
            Need::Feature(feature) => self.enable(feature),
            Need::Extension(name) => _ = self.request.extensions.insert(name.into()),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn require_feature(&mut self, span: &Span, feature: Feature) -> Result<()> {
        self.need(span, Need::Feature(feature))
    }

    /// Requires each feature whose condition holds.
    fn require_features(&mut self, span: &Span, features: &[(bool, Feature)]) -> Result<()> {
        let mut needed = features.iter().filter(|(is_needed, _)| *is_needed);
        needed.try_for_each(|&(_, feature)| self.require_feature(span, feature))
    }

    /// The same for features of the portability subset, all of which any other device has.
    pub(super) fn require_of_subset(&mut self, span: &Span, features: &[(bool, Feature)]) -> Result<()> {
        if self.caps.is_subset() { self.require_features(span, features) } else { Ok(()) }
    }

    /// An extension brings its features, and the extensions that it depends on.
    pub(super) fn require_extension(&mut self, span: &Span, name: &str) -> Result<()> {
        self.need(span, Need::Extension(name))
    }

    /// Enables a feature if the device has it, for a need that cannot be shown for certain.
    pub(super) fn enable(&mut self, feature: Feature) {
        self.request.features.extend(self.caps.features.get(&feature));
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
