//! Holds the manual to the product: its commands run, its flags exist and its links lead somewhere.
//!
//! `tutorial` and `starting` run the tutorial and the scenes, and the Rust examples are doctests.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{Sandbox, assert_has, exited};

pub struct Page {
    path: PathBuf,
    text: String,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The first group of each match.
fn found(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

impl Page {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = root().join(path);
        Self { text: fs::read_to_string(&path).unwrap().replace('\r', ""), path }
    }

    fn all() -> Vec<Self> {
        let files = [root().to_owned(), root().join("docs")].into_iter().flat_map(|folder| folder.read_dir().unwrap());
        let paths = files.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|kind| kind == "md")).map(Self::read).collect()
    }

    /// The text after the opening fence of each code block, and its body.
    pub fn fences(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
    }

    pub fn blocks(&self, language: &str) -> Vec<&str> {
        self.fences().filter(|(info, _)| *info == language).map(|(_, body)| body).collect()
    }

    fn prose(&self) -> String {
        self.text.split("```").step_by(2).collect()
    }

    /// The anchors that GitHub gives its headings.
    fn anchors(&self) -> Vec<String> {
        let anchor = |heading: String| {
            heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
        };
        found("(?m)^#+ (.*)", &self.prose()).into_iter().map(anchor).collect()
    }
}

#[test]
fn links_and_named_files_exist() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let prose = page.prose();
        let links = found(r"\]\(([^)`]+)\)", &prose.split('`').step_by(2).collect::<String>());
        for link in links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let is_there =
                target.exists() && (anchor.is_empty() || Page::read(target).anchors().contains(&anchor.into()));
            broken.extend((!is_there).then(|| format!("{}: {link}", page.path.display())));
        }
        let named = found(r"`((?:ci|emitter|harness)/[a-z0-9_/.-]*)[` ]", &prose);
        let missing = named.iter().filter(|file| !root().join(file).exists());
        broken.extend(missing.map(|file| format!("{}: {file}", page.path.display())));
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn each_flag_is_in_the_help_of_its_command() {
    const FLAG: &str = r"(?:^|\s)(--[a-z][a-z-]*)";
    let sandbox = Sandbox::new();
    let commands = found(r"(?m)^  ([a-z]+)  ", &sandbox.expect(0, "--help"));
    let flags_of = |command: &String| found(FLAG, &sandbox.expect(0, &format!("help {command}")));
    let flags: Vec<_> = commands.iter().map(flags_of).collect();
    let mut any: HashSet<_> = flags.concat().into_iter().collect();
    // The manual also names the flags of the scripts in ci/, and a pass of spirv-opt.
    for file in walkdir::WalkDir::new(root().join("ci")).max_depth(2).into_iter().flatten() {
        any.extend(found(r#""(--[a-z-]+)""#, &fs::read_to_string(file.path()).unwrap_or_default()));
    }
    any.insert("--graphics-robust-access".into());

    let mut unknown = Vec::new();
    for page in Page::all() {
        for span in found("`([^`]+)`", &page.prose()) {
            let first = span.trim_start_matches("shaderproof ").split(' ').next().unwrap();
            let is_known = |flag: &String| match commands.iter().position(|command| command == first) {
                Some(command) => flags[command].contains(flag),
                None => !first.starts_with('-') || any.contains(flag),
            };
            let wrong = found(FLAG, &span).into_iter().filter(|flag| !is_known(flag));
            unknown.extend(wrong.map(|flag| format!("{}: {flag} in `{span}`", page.path.display())));
        }
    }
    assert!(any.contains("--baseline"));
    assert_eq!(unknown, [""; 0]);
}

/// A new project, with the files that the manual's commands take for granted.
fn furnished() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.expect(0, "init");
    let copy = |from: &str, to: &str| sandbox.write(to, fs::read(sandbox.path(from)).unwrap());
    for stage in ["vert", "frag"] {
        ["lit", "shaders/lit"].iter().for_each(|to| copy(&format!("scenes/hello.{stage}"), &format!("{to}.{stage}")));
    }
    for picture in ["expected.png", "frame.png", "expected/1.png", "frames/1.png"] {
        copy("golden-images/hello/color.png", picture);
    }
    // Enough of them that neither of two shards is empty.
    for name in ["suite/a", "path/to/suite/a", "scenes/a", "scenes/b", "scenes/c"] {
        sandbox.write(&format!("{name}.shader_test"), "[test]\nclear color 0 1 0 1\nclear\nprobe all rgba 0 1 0 1\n");
    }
    sandbox.write("lavapipe.csv", Page::read("docs/ci.md").blocks("text")[0]);
    let language = Page::read("docs/shader-language.md");
    sandbox.write("water.shader", language.blocks("glsl")[0]);
    sandbox.write("sprite.shader", language.blocks("glsl")[1]);
    sandbox.expect(0, "compile lit.vert lit.frag --emit spirv,json -o .made");
    [("vert.spv", "vert.spv"), ("frag.spv", "frag.spv"), ("json", "engine.json")]
        .iter()
        .for_each(|(made, to)| copy(&format!(".made/lit.{made}"), to));
    sandbox
}

#[test]
fn each_shell_example_succeeds() {
    let mut count = 0;
    for page in Page::all() {
        let commands = found("(?m)^shaderproof (.*)", &page.blocks("sh").concat());
        let Some(sandbox) = (!commands.is_empty()).then(furnished) else { continue };
        for arguments in commands {
            let mut command = sandbox.command(&arguments);
            // These never end, or need Microsoft's compilers, so they are only parsed.
            if ["view ", "--watch", "--dxc", "--fxc"].iter().any(|part| arguments.contains(part)) {
                command.arg("--help");
            }
            println!("{}: {arguments}", page.path.display());
            exited(0, command.output().unwrap());
            count += 1;
        }
    }
    assert!(count >= 20);
}

#[test]
fn the_examples_of_settings_and_waivers_are_read() {
    let sandbox = Sandbox::project();
    sandbox.write("shaderproof.toml", Page::read("docs/ci.md").blocks("toml")[0]);
    sandbox.probe_scene("a", true);
    let keys = Page::read("docs/audit.md").blocks("toml").concat();
    sandbox.write("scenes/a.toml", keys + &sandbox.read("scenes/a.toml"));
    sandbox.expect(0, "run");
    assert_has(&sandbox.expect(1, "audit"), "no pass reads an input `shadow.uBias`");
}

#[test]
fn the_readmes_scene_draws() {
    let sandbox = Sandbox::project();
    sandbox.write("lit.toml", Page::read("README.md").blocks("toml")[0]);
    sandbox.write("lit.vert", sandbox.read("scenes/quad.vert"));
    let body = "void main() { color = uTint * texture(uAlbedo, vec2(0.5)); }";
    sandbox.write(
        "lit.frag",
        format!("#version 330\nuniform vec4 uTint; uniform sampler2D uAlbedo; out vec4 color;\n{body}"),
    );
    sandbox.write("crate.png", fs::read(root().join("docs/images/view.png")).unwrap());
    assert_has(&sandbox.expect(0, "bless lit.toml"), "1 blessed");
}

#[test]
fn the_emitted_glsl_is_as_shown() {
    let (sandbox, page) = (Sandbox::new(), Page::read("docs/shaders.md"));
    sandbox.write("tint.frag", page.blocks("glsl")[0]);
    assert_eq!(sandbox.expect(0, "compile tint.frag --emit glsl").trim(), page.blocks("glsl")[1].trim());
}
