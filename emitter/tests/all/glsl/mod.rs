//! GL-style GLSL, from text to SPIR-V and a reflection.

mod constants;
mod dialect;
mod generated;
mod limits;
mod link_rules;
mod linking;
mod lowering;
mod preprocessor;
mod version_450;

use shaderproof_emitter::Program;
use shaderproof_emitter::reflection::Stage::Fragment;
use shaderproof_emitter::reflection::{Member, Resource, Stage, Variable};

use crate::support::{compile, resource};

/// The Vulkan GLSL of one stage.
#[track_caller]
fn emitted(program: &Program, stage: Stage) -> &str {
    program.modules.iter().find(|module| module.stage == stage).and_then(|module| module.glsl.as_deref()).unwrap()
}

/// What a lone fragment shader becomes.
#[track_caller]
fn fragment(text: &str) -> String {
    emitted(&compile(&[(Fragment, text)]), Fragment).to_owned()
}

#[track_caller]
fn members<'a>(program: &'a Program, block: &str) -> &'a [Member] {
    &resource(program, block).kind.block().unwrap().members
}

#[track_caller]
fn loose_uniforms(program: &Program) -> &[Member] {
    members(program, Resource::GLOBALS)
}

fn offsets(members: &[Member]) -> Vec<(&str, u32)> {
    members.iter().map(|member| (member.name.as_str(), member.offset)).collect()
}

fn locations(variables: &[Variable]) -> Vec<(&str, u32)> {
    variables.iter().map(|variable| (variable.name.as_str(), variable.location.0)).collect()
}
