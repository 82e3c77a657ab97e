//! Runs a folder of scenes and scripts, as the body of a `#[test]` would.

fn main() {
    shaderproof::assert_scenes("scenes");
}
