//! A program as a C header.

use super::layout::{Layouts, Shape, Struct};
use super::{constants, layouts, words};
use crate::Program;
use crate::reflection::Scalar;
use crate::target::mark::MARK;
use crate::target::names::identifier;

const CHECK: &str = "#ifndef SHADERPROOF_CHECK
#if defined(__cplusplus) && __cplusplus >= 201103L
#define SHADERPROOF_CHECK(condition) static_assert(condition, #condition)
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define SHADERPROOF_CHECK(condition) _Static_assert(condition, #condition)
#else
#define SHADERPROOF_CHECK(condition) extern char shaderproof_check[(condition) ? 1 : -1]
#endif
#endif
";

/// A C header that also compiles as C++. Every name starts with `name`.
pub fn c(program: &Program, name: &str) -> String {
    let upper = identifier(name).trim_start_matches('_').to_ascii_uppercase();
    let lower = upper.to_ascii_lowercase();
    let layouts = layouts(&program.reflection);
    let mut text = String::new();
    for (name, value) in constants(&program.reflection, &layouts) {
        text += &format!("#define {upper}_{name} {value}u\n");
    }
    if !layouts.structs.is_empty() {
        text += &format!("\n{CHECK}");
    }
    text.extend(layouts.structs.iter().map(|each| definition(each, &lower, &layouts)));
    for module in &program.modules {
        let name = format!("{lower}_{}_spirv", module.stage.extension());
        text += &format!("\nstatic const uint32_t {name}[{}] = {{\n{}}};\n", module.spirv.len(), words(&module.spirv));
    }
    // Two programs of one name must clash in the C compiler, and not stand in for each other.
    let guard = format!("{upper}_SHADERPROOF_{}_H", blake3::hash(text.as_bytes()).to_hex()[..8].to_ascii_uppercase());
    format!(
        "/* {MARK} */\n#ifndef {guard}\n#define {guard}\n\n#include <stddef.h>\n#include <stdint.h>\n\n{text}\n#endif\n"
    )
}

fn definition(defined: &Struct, prefix: &str, layouts: &Layouts) -> String {
    let name = format!("{prefix}_{}", defined.name);
    let mut text = format!("\ntypedef struct {name} {{\n");
    for field in &defined.fields {
        text += &format!("    {};\n", declaration(&field.shape, &field.name, prefix, layouts));
    }
    text += &format!("}} {name};\nSHADERPROOF_CHECK(sizeof({name}) == {});\n", defined.size);
    for field in defined.fields.iter().filter(|field| !field.is_padding) {
        text += &format!("SHADERPROOF_CHECK(offsetof({name}, {}) == {});\n", field.name, field.offset);
    }
    text
}

fn declaration(shape: &Shape, declarator: &str, prefix: &str, layouts: &Layouts) -> String {
    match shape {
        Shape::Scalar(scalar) => format!("{} {declarator}", scalar_name(*scalar)),
        Shape::Array(element, length) => declaration(element, &format!("{declarator}[{length}]"), prefix, layouts),
        Shape::Struct(at) => format!("{prefix}_{} {declarator}", layouts.structs[*at].name),
    }
}

fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I8 => "int8_t",
        Scalar::U8 => "uint8_t",
        Scalar::I16 => "int16_t",
        Scalar::U16 | Scalar::F16 => "uint16_t",
        Scalar::I32 => "int32_t",
        Scalar::U32 | Scalar::Bool => "uint32_t",
        Scalar::I64 => "int64_t",
        Scalar::U64 => "uint64_t",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}
