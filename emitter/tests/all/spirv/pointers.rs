//! The layouts behind buffer pointers, and the lengths that specialization constants decide.

use shaderproof_emitter::reflection::{Access, SpecializedLength, Stage};

use crate::support::{compile, resource};

#[test]
fn a_pointer_has_the_layout_behind_it_until_that_repeats() {
    let text = "#version 450\n#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, std430) readonly buffer Points { vec3 at[]; };
        layout(buffer_reference, std430) buffer Node { float weight; Node next; Points points[2]; };
        layout(push_constant) uniform Push { Node head; };
        void main() { head.next.weight = head.points[1].at[0].x; }";
    let program = compile(&[(Stage::Compute, text)]);
    let head = &program.reflection.push_constants[0].block.members[0];
    assert_eq!(head.ty.to_string(), "uint64_t");
    let node = head.pointee.as_ref().unwrap();
    assert_eq!((node.name.as_str(), node.access), ("Node", Access::ReadWrite));
    let [weight, next, points] = &node.block.as_ref().unwrap().members[..] else { panic!("three members") };
    assert_eq!([weight.offset, next.offset, points.offset], [0, 8, 16]);
    assert_eq!(weight.pointee, None);
    assert_eq!(next.pointee.as_ref().map(|again| (again.name.as_str(), &again.block)), Some(("Node", &None)));
    let points = points.pointee.as_ref().unwrap();
    assert_eq!(points.access, Access::Read);
    assert_eq!(points.block.as_ref().unwrap().members[0].ty.to_string(), "vec3[]");
}

#[test]
fn a_specialized_length_has_its_default_and_its_expression() {
    let text = "#version 450\nlayout(constant_id = 3) const int N = 4; layout(constant_id = 1) const int M = 2;
        layout(binding = 0) uniform sampler2D maps[N];
        layout(binding = 1) buffer Data { float fixed_[2]; float values[N * M + 1]; };
        void main() {}";
    let program = compile(&[(Stage::Compute, text)]);
    let length = |expression: &str, ids: &[u32]| {
        vec![SpecializedLength { dimension: 0, expression: expression.into(), constant_ids: ids.into() }]
    };
    let maps = resource(&program, "maps");
    assert_eq!((&maps.array, &maps.specialized_lengths), (&vec![4], &length("N", &[3])));
    let block = resource(&program, "Data").kind.block().unwrap();
    assert_eq!(block.members[0].specialized_lengths, []);
    assert_eq!(block.members[1].specialized_lengths, length("((N * M) + 1)", &[1, 3]));
    assert_eq!((block.members[1].ty.to_string().as_str(), block.size), ("float[9]", 44));
}
