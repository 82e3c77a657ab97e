//! Writes a program as C or Rust source: its SPIR-V, a constant for each of its numbers, and a type for each block.

mod c;
mod layout;
mod rust;

pub use c::c;
use layout::Layouts;
pub use rust::rust;

use super::names::{Names, identifier};
use crate::Reflection;
use crate::reflection::{Block, PushConstants};

fn words(words: &[u32]) -> String {
    let line = |words: &[u32]| words.iter().map(|word| format!(" {word:#010x},")).collect::<String>();
    words.chunks(8).map(|words| format!("   {}\n", line(words))).collect()
}

fn push_name(push: &PushConstants) -> &str {
    if push.name.is_empty() { "push" } else { &push.name }
}

fn layouts(reflection: &Reflection) -> Layouts<'_> {
    let buffers = reflection.resources.iter().filter_map(|resource| Some((resource.label(), resource.kind.block()?)));
    let pushed = reflection.push_constants.iter().map(|push| (push_name(push).to_owned(), &push.block));
    Layouts::new(&Vec::from_iter(buffers.chain(pushed)))
}

#[derive(Default)]
struct Constants {
    names: Names,
    list: Vec<(String, u32)>,
}

impl Constants {
    fn add(&mut self, name: &str, what: &str, value: u32) {
        let name = self.names.claim(&Self::spelling(name, what));
        self.list.push((name.to_ascii_uppercase(), value));
    }

    /// Adds nothing if that very constant is there.
    fn add_once(&mut self, name: &str, what: &str, value: u32) {
        if !self.list.contains(&(Self::spelling(name, what), value)) {
            self.add(name, what, value);
        }
    }

    fn spelling(name: &str, what: &str) -> String {
        identifier(&format!("{name}_{what}")).trim_start_matches('_').to_ascii_uppercase()
    }

    fn block(&mut self, name: &str, block: &Block) {
        self.add(name, "size", block.size);
        for (at, member) in block.members.iter().enumerate() {
            let label = if member.name.is_empty() { format!("member {at}") } else { member.name.clone() };
            self.add(&format!("{name}_{label}"), "offset", member.offset);
        }
    }
}

fn constants(reflection: &Reflection, layouts: &Layouts) -> Vec<(String, u32)> {
    let mut constants = Constants::default();
    for resource in &reflection.resources {
        let name = resource.label();
        constants.add(&name, "set", resource.set.0);
        constants.add(&name, "binding", resource.binding.0);
        if !resource.array.is_empty() {
            constants.add(&name, "count", resource.count());
        }
        if let Some(block) = resource.kind.block() {
            constants.block(&name, block);
        }
    }
    for push in &reflection.push_constants {
        constants.block(push_name(push), &push.block);
    }
    for constant in &reflection.specialization_constants {
        constants.add(&constant.name, "constant id", constant.id);
    }
    for variable in reflection.attributes().iter().chain(reflection.outputs()) {
        constants.add(&variable.label(), "location", variable.location.0);
    }
    for interface in &reflection.stages {
        for (axis, size) in ["x", "y", "z"].iter().zip(interface.work_group.iter().flat_map(|group| group.size)) {
            constants.add(interface.stage.extension(), &format!("work group {axis}"), size);
        }
    }
    for (array, stride) in &layouts.strides {
        constants.add(array, "stride", *stride);
    }
    for defined in layouts.structs.iter().filter(|defined| !defined.is_block) {
        constants.add_once(&defined.name, "size", defined.size);
        for field in defined.fields.iter().filter(|field| !field.is_padding) {
            constants.add_once(&format!("{}_{}", defined.name, field.name), "offset", field.offset);
        }
    }
    constants.list
}
