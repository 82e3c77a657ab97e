//! The types of `--emit c` and `rust` lie in memory as the shader's blocks do.

use std::process::Command;

use crate::support::{Sandbox, assert_has, exited};

const SHADER: &str = "#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8) in;
struct Item { vec3 spot; uint type; float near; };
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; double weight; float rest[]; };
layout(binding = 0) uniform Frame { float first; Item one; mat3 turn; float weights[2]; layout(row_major) mat2x3 rows; Item two[2]; };
layout(binding = 1) buffer Items { Item items[]; };
layout(push_constant) uniform Push { layout(offset = 8) Node head; bool self; };
void main() { items[0].type = uint(first + one.near + turn[1].x + weights[1] + rows[1].x + two[1].near + head.weight); }
";

/// Each prints the offsets of `turn[1][0]`, `weights[1]`, `rows[1][0]`, `two[1].near` and a node's `weight`.
const C: &str = r#"#include <stdio.h>
#include "a.h"
#define AT(whole, part) (int)((char *)&whole.part - (char *)&whole)
int main(void) {
    a_Frame f; a_Node n;
    printf("%d %d %d %d %d", AT(f, turn[1][0]), AT(f, weights[1].value), AT(f, rows[1][0]), AT(f, two[1].near_), AT(n, weight));
    return sizeof(a_Item) != A_ITEMS_ITEMS_STRIDE || A_ITEM_TYPE_OFFSET != 12 || A_COMP_WORK_GROUP_X != 8;
}
"#;
const RUST: &str = r#"pub mod a;
fn at<W, P>(whole: &W, part: &P) -> usize { part as *const P as usize - whole as *const W as usize }
fn main() {
    let (f, n) = (a::Frame::ZERO, a::Node { weight: 1.0, ..a::Node::ZERO });
    print!("{} {} {} ", at(&f, &f.turn[1][0]), at(&f, &f.weights[1].value), at(&f, &f.rows[1][0]));
    print!("{} {}", at(&f, &f.two[1].near_), at(&n, &n.weight));
}
"#;

#[test]
fn types_have_the_shaders_offsets_and_check_them() {
    let sandbox = Sandbox::new();
    sandbox.write("a.comp", SHADER);
    sandbox.write("main.c", C);
    sandbox.write("main.rs", RUST);
    sandbox.expect(0, "compile a.comp --emit c,rust -o .");
    let build = |code, command: &str| {
        let words: Vec<_> = command.split(' ').chain(["-o", "built"]).collect();
        exited(code, Command::new(words[0]).args(&words[1..]).current_dir(sandbox.path("")).output().unwrap())
    };
    for command in [
        "cc -std=c99 -Wall -pedantic -Werror main.c",
        "c++ -x c++ -std=c++11 -Wall -pedantic -Werror main.c",
        "rustc --edition 2021 -D warnings main.rs",
    ] {
        build(0, command);
        assert_eq!(exited(0, Command::new(sandbox.path("built")).output().unwrap()), "64 112 144 224 8");
    }
    sandbox.write("a.h", sandbox.read("a.h").replace("float spot[3]", "float spot[4]"));
    assert_has(&build(1, "cc -std=c11 main.c"), "static assertion failed");
}
