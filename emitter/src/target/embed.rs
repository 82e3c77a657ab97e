//! Writes a program as C or Rust source: its SPIR-V, and a constant for each of its numbers.

use super::mark::MARK;
use super::names::{Names, identifier};
use crate::Program;
use crate::reflection::Block;

/// A C header that also compiles as C++. Every name starts with `name`.
pub fn c(program: &Program, name: &str) -> String {
    let prefix = identifier(name).trim_start_matches('_').to_ascii_uppercase();
    let mut text = String::new();
    for (name, value) in constants(program) {
        text += &format!("#define {prefix}_{name} {value}u\n");
    }
    for module in &program.modules {
        let name = format!("{}_{}_spirv", prefix.to_ascii_lowercase(), module.stage.extension());
        text += &format!("\nstatic const uint32_t {name}[{}] = {{\n{}}};\n", module.spirv.len(), words(&module.spirv));
    }
    // Two programs of one name must clash in the C compiler, and not stand in for each other.
    let guard = format!("{prefix}_SHADERPROOF_{}_H", blake3::hash(text.as_bytes()).to_hex()[..8].to_ascii_uppercase());
    format!("/* {MARK} */\n#ifndef {guard}\n#define {guard}\n\n#include <stdint.h>\n\n{text}\n#endif\n")
}

/// Rust items, for a module of their own or for `include!`.
pub fn rust(program: &Program) -> String {
    let mut text = format!("// {MARK}\n\n");
    for (name, value) in constants(program) {
        text += &format!("pub const {name}: u32 = {value};\n");
    }
    for module in &program.modules {
        let name = format!("{}_SPIRV", module.stage.extension().to_ascii_uppercase());
        text += &format!("\npub static {name}: [u32; {}] = [\n{}];\n", module.spirv.len(), words(&module.spirv));
    }
    text
}

fn words(words: &[u32]) -> String {
    let line = |words: &[u32]| words.iter().map(|word| format!(" {word:#010x},")).collect::<String>();
    words.chunks(8).map(|words| format!("   {}\n", line(words))).collect()
}

#[derive(Default)]
struct Constants {
    names: Names,
    list: Vec<(String, u32)>,
}

impl Constants {
    fn add(&mut self, name: &str, what: &str, value: u32) {
        let name = identifier(&format!("{name}_{what}"));
        self.list
            .push((self.names.claim(&name.trim_start_matches('_').to_ascii_uppercase()).to_ascii_uppercase(), value));
    }

    fn block(&mut self, name: &str, block: &Block) {
        self.add(name, "size", block.size);
        for (at, member) in block.members.iter().enumerate() {
            let label = if member.name.is_empty() { format!("member {at}") } else { member.name.clone() };
            self.add(&format!("{name}_{label}"), "offset", member.offset);
        }
    }
}

fn constants(program: &Program) -> Vec<(String, u32)> {
    let (reflection, mut constants) = (&program.reflection, Constants::default());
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
        constants.block(if push.name.is_empty() { "push" } else { &push.name }, &push.block);
    }
    for constant in &reflection.specialization_constants {
        constants.add(&constant.name, "constant id", constant.id);
    }
    for variable in reflection.attributes().iter().chain(reflection.outputs()) {
        constants.add(&variable.label(), "location", variable.location.0);
    }
    constants.list
}
