//! Parses the family of scripts made of `[sections]`: VkScript, VkRunner's and piglit's.

mod piglit;
mod probe;
mod sections;
mod vertex_data;
mod vulkan;

use std::sync::Arc;

pub use sections::MAX_SECTIONS;

use super::budget::Budget;
use super::script::{Literals, Result, Words};
use crate::emitter::source::SourceFile;
use crate::scene::Scene;
use sections::Sections;

/// Whether the first word of a script opens a section.
pub(super) fn starts_with_section(file: &Arc<SourceFile>) -> bool {
    let text = file.whole();
    let mut words = Words::new(&text, Literals::Amber);
    words.next_statement() && words.peek().is_some_and(|word| word.starts_with('['))
}

/// Parses Amber's VkScript.
pub(super) fn parse_vkscript(file: &Arc<SourceFile>) -> Result<Scene> {
    parse_vulkan(&Sections::split(file)?, vulkan::Runner::Amber)
}

/// Parses a `.shader_test`: piglit's if it requires a version of GL or GLSL, and else VkRunner's.
pub(super) fn parse(file: &Arc<SourceFile>) -> Result<Scene> {
    let sections = Sections::split(file)?;
    if sections.is_piglit() {
        return Budget::around(|budget| piglit::parse(&sections, budget));
    }
    parse_vulkan(&sections, vulkan::Runner::VkRunner)
}

fn parse_vulkan(sections: &Sections, runner: vulkan::Runner) -> Result<Scene> {
    Budget::around(|budget| vulkan::parse(sections, runner, budget))
}
