//! `exec`, `capture` and `compare` of captures, on a small engine of our own and on vkcube.

mod bugs;
mod capturing;
mod endings;
mod engine;
mod rare_uses;
mod vulkan;

use std::process::Command;

use engine::{BUG_VARIABLE, Bug, SHADERS_VARIABLE};

use crate::support::{Sandbox, exited};

/// A project whose program is the engine.
struct Project(Sandbox);

impl std::ops::Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("shaderproof.toml", "");
        engine::compile_shaders(&sandbox);
        Self(sandbox)
    }

    /// A project in which the engine's frame has a golden.
    fn blessed() -> Self {
        let project = Self::new();
        project.start(1, "exec --name engine", None);
        project.expect(0, "bless");
        project
    }

    /// A command of ours that starts the engine.
    fn on_engine(&self, arguments: &str, bug: Option<Bug>) -> Command {
        let mut command = on_test(self, arguments, "programs::engine::draws_two_cards");
        command.env(SHADERS_VARIABLE, "shaders").envs(bug.map(|bug| (BUG_VARIABLE, format!("{bug:?}"))));
        command
    }

    #[track_caller]
    fn start(&self, code: i32, arguments: &str, bug: Option<Bug>) -> String {
        exited(code, self.on_engine(arguments, bug).output().unwrap())
    }
}

/// A command of ours whose program is one of these tests.
fn on_test(sandbox: &Sandbox, arguments: &str, test: &str) -> Command {
    let mut command = sandbox.command(arguments);
    command.arg("--").arg(std::env::current_exe().unwrap()).args(["--exact", test]);
    command
}
