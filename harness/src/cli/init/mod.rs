//! `shaderproof init`: starts a project, or writes scenes for shaders. Never replaces a user's file.

mod cover;
mod keys;
mod partner;
mod scenes;
mod starters;

use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3};

use self::scenes::Tally;
use self::starters::{Maker, Starters};
use super::session::ExecutionFlags;
use super::{Exit, Stop, complain, print};
use crate::files;
use crate::formats::toml::schema;
use crate::picture::Picture;
use crate::project::{GOLDENS_FOLDER, OUT_FOLDER, Project, SCENES_FOLDER, SETTINGS_FILE};
use crate::texel::Format;

const SCHEMA_FILE: &str = "scene.schema.json";

#[derive(clap::Args)]
pub struct Args {
    /// Shaders, or folders of them, to write scenes for. Without any, make an example scene and a CI workflow
    #[arg(value_name = "SHADER")]
    shaders: Vec<PathBuf>,
    /// Only print the JSON Schema of scenes
    #[arg(long, conflicts_with = "shaders")]
    schema: bool,
    #[command(flatten)]
    execution: ExecutionFlags,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    if args.schema {
        return print(schema()).map(|()| Exit::Passed);
    }
    let here = files::absolute(Path::new(""));
    if args.shaders.is_empty() {
        start_project(&here)?;
        create(&here.join(".github/workflows/shaderproof.yml"), include_str!("template/workflow.yml"))?;
        example(&here)?;
        print("Next: `shaderproof run`, or `shaderproof init SHADER...` for a scene with your own shaders.\n")?;
        return Ok(Exit::Passed);
    }

    let project = Project::find(&here).unwrap_or(Project { root: here });
    let flags = args.execution.shaders.flags();
    let programs = starters::programs(&args.shaders, &flags)?;
    let maker = Maker { project: &project, flags: &flags, compiler: args.execution.config().compiler() };
    let Starters { new, kept, errors } = maker.starters(&args.shaders, programs)?;
    errors.iter().for_each(complain);
    kept.iter().try_for_each(|path| print(format!("   kept {}\n", files::shortened(path).display())))?;
    let mut tally = Tally::default();
    if !new.is_empty() {
        start_project(&project.root)?;
        tally = scenes::write(new, &project, &args.execution)?;
    }
    let failed = tally.failed + errors.len();
    let written = tally.complete + tally.with_notes;
    print(format!(
        "{written} written, {} of them with notes; {} kept, {failed} failed\n",
        tally.with_notes,
        kept.len()
    ))?;
    if written > 0 {
        print("Next: see the pictures with `shaderproof run`, and accept them with `shaderproof bless`.\n")?;
    }
    Ok(if failed > 0 { Exit::Failed } else { Exit::Passed })
}

fn start_project(root: &Path) -> Result<(), Stop> {
    create(&root.join(SETTINGS_FILE), include_str!("template/settings.toml"))?;
    create(&root.join(SCHEMA_FILE), &schema())?;
    create(&root.join(".gitignore"), &format!("/{OUT_FOLDER}/\n"))
}

/// Writes a file, unless there is one.
fn create(path: &Path, text: &str) -> Result<(), Stop> {
    let is_new = path.symlink_metadata().is_err();
    if is_new {
        files::write(path, text.as_bytes())?;
    }
    print(format!("{} {}\n", if is_new { "created" } else { "   kept" }, files::shortened(path).display()))
}

/// Writes the example scene with its golden, unless any of its files is there already.
fn example(root: &Path) -> Result<(), Stop> {
    let texts = [
        ("hello.toml", include_str!("template/hello.toml")),
        ("hello.vert", include_str!("template/hello.vert")),
        ("hello.frag", include_str!("template/hello.frag")),
    ];
    let texts = texts.map(|(name, text)| (root.join(SCENES_FOLDER).join(name), text));
    let golden = root.join(GOLDENS_FOLDER).join("hello/color.png");
    if texts.iter().map(|(path, _)| path).chain([&golden]).any(|path| path.symlink_metadata().is_ok()) {
        return Ok(());
    }
    texts.iter().try_for_each(|(path, text)| create(path, text))?;
    example_picture().write(&golden)?;
    print(format!("created {}\n", files::shortened(&golden).display()))
}

/// What `hello.frag` draws, worked out here so that `init` needs no device.
fn example_picture() -> Picture {
    const SIZE: u32 = 256;
    let mut texels = Vec::new();
    for (x, y) in (0..SIZE).rev().flat_map(|y| (0..SIZE).map(move |x| (x, y))) {
        let uv = (DVec2::new(x.into(), y.into()) + 0.5) / f64::from(SIZE);
        let sky = DVec3::splat(0.9).lerp(DVec3::new(0.2, 0.4, 0.8), uv.y);
        let t = ((uv.distance(DVec2::new(0.7, 0.65)) - 0.14) / 0.02).clamp(0.0, 1.0);
        let color = DVec3::new(1.0, 0.8, 0.3).lerp(sky, t * t * (3.0 - 2.0 * t));
        Format::RGBA8.encode(color.extend(1.0).into(), &mut texels);
    }
    Picture { width: SIZE, height: SIZE, format: Format::RGBA8, texels }
}
