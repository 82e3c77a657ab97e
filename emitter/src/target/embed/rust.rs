//! A program as Rust items.

use super::layout::{Layouts, Shape, Struct};
use super::{constants, layouts, words};
use crate::Program;
use crate::reflection::Scalar;
use crate::target::mark::MARK;

/// Rust items, for a module of their own or for `include!`.
pub fn rust(program: &Program) -> String {
    let layouts = layouts(&program.reflection);
    let mut text = format!("// {MARK}\n\n");
    for (name, value) in constants(&program.reflection, &layouts) {
        text += &format!("pub const {name}: u32 = {value};\n");
    }
    text.extend(layouts.structs.iter().map(|each| definition(each, &layouts)));
    for module in &program.modules {
        let name = format!("{}_SPIRV", module.stage.extension().to_ascii_uppercase());
        text += &format!("\npub static {name}: [u32; {}] = [\n{}];\n", module.spirv.len(), words(&module.spirv));
    }
    text
}

fn definition(Struct { name, size, fields, .. }: &Struct, layouts: &Layouts) -> String {
    let mut declarations = String::new();
    let mut zeros = String::new();
    let mut checks = format!("    assert!(::core::mem::size_of::<{name}>() == {size});\n");
    for field in fields {
        declarations += &format!("    pub {}: {},\n", field.name, type_name(&field.shape, layouts));
        zeros += &format!("        {}: {},\n", field.name, zero(&field.shape, layouts));
        if !field.is_padding {
            checks += &format!("    assert!(::core::mem::offset_of!({name}, {}) == {});\n", field.name, field.offset);
        }
    }
    format!(
        "\n#[repr(C)]\n#[derive(Clone, Copy, Debug, PartialEq)]\n#[allow(nonstandard_style)]\n\
         pub struct {name} {{\n{declarations}}}\n\n\
         impl {name} {{\n    pub const ZERO: Self = Self {{\n{zeros}    }};\n}}\n\n\
         const _: () = {{\n{checks}}};\n"
    )
}

fn type_name(shape: &Shape, layouts: &Layouts) -> String {
    match shape {
        Shape::Scalar(scalar) => scalar_name(*scalar).into(),
        Shape::Array(element, length) => format!("[{}; {length}]", type_name(element, layouts)),
        Shape::Struct(at) => layouts.structs[*at].name.clone(),
    }
}

fn zero(shape: &Shape, layouts: &Layouts) -> String {
    match shape {
        Shape::Scalar(Scalar::F32 | Scalar::F64) => "0.0".into(),
        Shape::Scalar(_) => "0".into(),
        Shape::Array(element, length) => format!("[{}; {length}]", zero(element, layouts)),
        Shape::Struct(at) => format!("{}::ZERO", layouts.structs[*at].name),
    }
}

fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I8 => "i8",
        Scalar::U8 => "u8",
        Scalar::I16 => "i16",
        Scalar::U16 | Scalar::F16 => "u16",
        Scalar::I32 => "i32",
        Scalar::U32 | Scalar::Bool => "u32",
        Scalar::I64 => "i64",
        Scalar::U64 => "u64",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
    }
}
