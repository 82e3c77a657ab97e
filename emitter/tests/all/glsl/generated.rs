//! On generated programs, the linker's numbers equal those that glslang put in the SPIR-V.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use shaderproof_emitter::reflection::Stage::{Fragment, Vertex};
use shaderproof_emitter::reflection::{Member, Type, Variable};
use shaderproof_emitter::{Options, spirv};

use crate::support::try_compile;

const FLOATS: [&str; 10] = ["float", "vec2", "vec3", "vec4", "mat2", "mat3", "mat4", "mat2x3", "mat4x2", "mat3x4"];
const OTHERS: [&str; 9] = ["int", "ivec3", "uint", "uvec2", "double", "dvec2", "dvec3", "dmat2", "dmat2x3"];
const OPAQUE: [&str; 8] = [
    "sampler2D",
    "isampler3D",
    "samplerCubeShadow",
    "sampler2DRect",
    "samplerBuffer",
    "layout(rg16f) readonly image2D",
    "texture2DArray",
    "sampler",
];
const DIMENSIONS: [&str; 7] = ["", "", "", "", "[1]", "[3]", "[2][2]"];

/// A type, which may be one of the first `structs` structs, and its array dimensions.
fn data_type(structs: usize, with_bools: bool) -> impl Strategy<Value = (String, &'static str)> {
    let bools = ["bool", "bvec3"].into_iter().filter(|_| with_bools);
    let builtin = FLOATS.into_iter().chain(OTHERS).chain(bools).map(str::to_owned);
    let names: Vec<String> = builtin.chain((0..structs * 3).map(|index| format!("S{}", index / 3))).collect();
    (select(names), select(&DIMENSIONS[..]))
}

fn structs() -> impl Strategy<Value = String> {
    let definition = |index: usize| {
        vec(data_type(index, true), 1..4).prop_map(move |fields| {
            let fields = fields.iter().enumerate().map(|(n, (ty, dimensions))| format!("{ty} f{n}{dimensions}; "));
            format!("struct S{index} {{ {}}};\n", fields.collect::<String>())
        })
    };
    [definition(0), definition(1)].prop_map(|definitions| definitions.concat())
}

/// A uniform, block or opaque variable, with `$` where its number goes.
fn resource() -> impl Strategy<Value = String> {
    let layouts = ["", "", "layout(row_major) ", "layout(column_major) ", "layout(align = 32) "];
    let openings = [
        "layout(std140) uniform",
        "layout(std140, row_major) uniform",
        "layout(std430) readonly buffer",
        "layout(std140) readonly buffer",
        "layout(std430, row_major, align = 16) readonly buffer",
    ];
    let members = vec((select(layouts.to_vec()), data_type(2, true)), 1..5);
    let block = (select(openings.to_vec()), members, select(vec!["", "b$", "b$[2]", "b$[2][2]"]), any::<bool>());
    prop_oneof![
        3 => data_type(2, true).prop_map(|(ty, dimensions)| format!("uniform {ty} u${dimensions};\n")),
        2 => (select(&OPAQUE[..]), select(&DIMENSIONS[..])).prop_map(|(ty, size)| format!("uniform {ty} t${size};\n")),
        1 => select(&DIMENSIONS[..]).prop_map(|size| format!("struct L$ {{ S0 s; sampler2D t; }}; uniform L$ l${size};\n")),
        3 => block.prop_map(|(opening, members, instance, open_ended)| {
            let member = |(n, (layout, (ty, size))): (usize, &(_, (String, _)))| format!("{layout}{ty} m$_{n}{size}; ");
            let members: String = members.iter().enumerate().map(member).collect();
            let tail = if open_ended && opening.ends_with("buffer") { "vec3 tail$[]; " } else { "" };
            format!("{opening} B$ {{ {members}{tail}}} {instance};\n")
        }),
    ]
}

/// Inputs or outputs, with `$` for the storage and `#` for the name. Explicit locations are `spacing` apart.
fn ports(types: Vec<&'static str>, spacing: usize) -> impl Strategy<Value = Vec<String>> {
    vec((select(types), select(vec!["", "", "[2]"]), prop::bool::weighted(0.3)), 0..4).prop_map(move |ports| {
        let port = |(index, (ty, size, explicit)): (usize, _)| match explicit {
            true => format!("layout(location = {}) $ {ty} #{index}{size};\n", 1 + spacing * (2 - index)),
            false => format!("$ {ty} #{index}{size};\n"),
        };
        ports.into_iter().enumerate().map(port).collect()
    })
}

/// The sources of a vertex and a fragment stage, which declare their own choice of things in their own order.
fn program() -> impl Strategy<Value = [String; 2]> {
    let numeric = [&FLOATS[..], &OTHERS].concat();
    let outputs = ports(vec!["float", "vec4", "ivec2"], 2);
    let resources = vec((resource(), 1..4_usize), 0..8);
    (structs(), resources, ports(numeric.clone(), 8), ports(numeric, 9), outputs).prop_map(
        |(structs, resources, attributes, varyings, outputs)| {
            let declare = |ports: &[String], storage: &str, prefix: &str| -> Vec<String> {
                ports.iter().map(|port| port.replace('$', storage).replace('#', prefix)).collect()
            };
            let of_stage = |mask: usize| {
                let chosen = resources.iter().enumerate().filter(move |(_, (_, stages))| stages & mask != 0);
                chosen.map(|(index, (text, _))| text.replace('$', &index.to_string()))
            };
            let vertex = of_stage(1).chain(declare(&attributes, "in", "a")).chain(declare(&varyings, "flat out", "v"));
            let fragment = of_stage(2).chain(declare(&varyings, "flat in", "v")).chain(declare(&outputs, "out", "o"));
            [vertex.collect::<String>(), fragment.rev().collect()]
                .map(|declarations| format!("#version 440\n{structs}{declarations}void main() {{}}\n"))
        },
    )
}

/// Every offset and stride in a type, as text. SPIR-V stores a bool as a `uint`.
fn shape(ty: &Type) -> String {
    match ty {
        Type::Numeric(numeric) => format!("{}x{}x{}", numeric.scalar.size(), numeric.columns, numeric.rows),
        Type::Array { element, length, stride } => format!("[{} * {length:?} by {stride}]", shape(element)),
        Type::Struct { members, .. } => format!("{:?}", shapes(members)),
    }
}

fn shapes(members: &[Member]) -> Vec<String> {
    members.iter().map(|m| format!("{} at {} {:?} {}", m.name, m.offset, m.matrix, shape(&m.ty))).collect()
}

fn slots(variables: &[Variable]) -> Vec<(u32, &str, &Type)> {
    let mut slots: Vec<_> = variables.iter().map(|found| (found.location.0, found.name.as_str(), &found.ty)).collect();
    slots.sort_by_key(|slot| slot.0);
    slots
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_reflection_equals_the_spirv([vertex, fragment] in program()) {
        let program = try_compile(&[(Vertex, &vertex), (Fragment, &fragment)], &Options::default());
        let program = program.map_err(|error| TestCaseError::fail(error.to_string()))?;
        for (module, interface) in program.modules.iter().zip(&program.reflection.stages) {
            let found = spirv::read(&module.spirv, module.stage, "main").unwrap();
            prop_assert_eq!(slots(&interface.inputs), slots(&found.interface.inputs));
            prop_assert_eq!(slots(&interface.outputs), slots(&found.interface.outputs));
            let declared: Vec<_> = program.reflection.resources.iter().filter(|r| r.stages.contains(&module.stage)).collect();
            prop_assert_eq!(declared.len(), found.resources.len());
            for (ours, theirs) in declared.into_iter().zip(&found.resources) {
                prop_assert_eq!((ours.set, ours.binding, ours.count()), (theirs.set, theirs.binding, theirs.count()));
                prop_assert_eq!((ours.kind.noun(), ours.kind.image()), (theirs.kind.noun(), theirs.kind.image()));
                let [ours, theirs] = [ours, theirs].map(|r| r.kind.block().map(|block| shapes(&block.members)));
                prop_assert_eq!(ours, theirs);
            }
        }
        let [vertex, fragment] = &program.reflection.stages[..] else { panic!("there are two stages") };
        prop_assert_eq!(slots(&vertex.outputs), slots(&fragment.inputs));
        let bindings = program.reflection.resources.iter().map(|resource| resource.binding.0 as usize);
        prop_assert!(bindings.eq(0..program.reflection.resources.len()));
    }
}
