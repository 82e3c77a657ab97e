//! Follows docs/tutorial.md: writes its files, applies its edits, runs its commands and checks their output.

use crate::support::{Sandbox, exited};

/// Requires `output` to be as `shown`, where `...` stands for any text.
#[track_caller]
fn assert_like(output: &str, shown: &str) {
    let parts: Vec<_> = shown.replace("...\n", "...").split("...").map(regex::escape).collect();
    let pattern = regex::Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap();
    assert!(pattern.is_match(output), "the tutorial shows:\n{shown}\nand the command printed:\n{output}");
}

#[test]
fn the_tutorial_does_as_it_says() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/tutorial.md")).unwrap();
    let (sandbox, mut commands) = (Sandbox::new(), 0);
    for block in page.replace('\r', "").split("```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        match info.split_once(' ') {
            Some(("diff", file)) => {
                let (old, new) = body.trim_end().split_once("\n+").unwrap();
                let text = sandbox.read(file);
                assert!(text.contains(&old[1..]), "{file} lacks {old}");
                sandbox.write(file, text.replace(&old[1..], new));
            }
            Some((_, file)) => sandbox.write(file, body),
            None => {
                for command in body.split("$ shaderproof ").skip(1) {
                    let (arguments, shown) = command.split_once('\n').unwrap();
                    let code = i32::from(shown.contains("1 failed") || shown.contains("1 refused"));
                    assert_like(&exited(code, sandbox.command(arguments).output().unwrap()), shown);
                    commands += 1;
                }
            }
        }
    }
    assert_eq!(commands, page.matches("\n$ ").count());
}
