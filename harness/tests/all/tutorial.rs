//! Follows docs/tutorial.md: writes its files, applies its edits, runs its commands and checks their output.

use crate::manual::Page;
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
    let page = Page::read("docs/tutorial.md");
    let sandbox = Sandbox::new();
    let mut commands = 0;
    for (info, body) in page.fences() {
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
    assert_eq!(
        commands,
        page.fences().flat_map(|(_, body)| body.lines()).filter(|line| line.starts_with("$ ")).count()
    );
}
