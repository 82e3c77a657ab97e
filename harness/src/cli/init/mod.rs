//! `shaderproof init`: starts a project, or writes scenes for shaders. Never replaces a user's file.

mod partner;
mod starter;
mod values;

use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3};

use super::shader_flags::ShaderFlags;
use super::{Exit, Stop, complain, print};
use crate::emitter::reflection::Stage;
use crate::emitter::source::SourceFile;
use crate::emitter::{Code, Compiler, Diagnostic, ProgramSource, StageSource};
use crate::files;
use crate::formats::toml::schema;
use crate::picture::Picture;
use crate::project::programs::{FoundProgram, Search};
use crate::project::{Flags, GOLDENS_FOLDER, OUT_FOLDER, Project, SCENES_FOLDER, SETTINGS_FILE};
use crate::texel::Format;

const SCHEMA_FILE: &str = "scene.schema.json";

#[derive(clap::Args)]
pub struct Args {
    /// Shaders to write scenes for. Without any, make an example scene and a CI workflow
    #[arg(value_name = "SHADER")]
    shaders: Vec<PathBuf>,
    /// Only print the JSON Schema of scenes
    #[arg(long, conflicts_with = "shaders")]
    schema: bool,
    #[command(flatten)]
    flags: ShaderFlags,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    if args.schema {
        return print(schema()).map(|()| Exit::Passed);
    }
    let here = Path::new("");
    let project = Project::find(here).filter(|_| !args.shaders.is_empty());
    let root = project.as_ref().map_or_else(|| files::absolute(here), |project| project.root.clone());
    let folder = root.join(SCENES_FOLDER);

    let flags = args.flags.flags();
    let compiler = Compiler::new();
    let mut scenes = Vec::new();
    for mut found in with_partners(&args.shaders, &flags)? {
        // The scene will be compiled under the settings of the project that it is in.
        found.listing = found.listing.filter(|_| found.project == project);
        found.project.clone_from(&project);
        found.readable.extend(crate::readable::opened_by(here));
        let options = found.options(&flags)?;
        for mut source in found.files.read(&options)?.every_variant(&options)? {
            let mut program = compiler.compile(&source, &options)?;
            let mut found = found.clone();
            if let (Some(text), ProgramSource::Stages { name, stages }) =
                (partner::vertex_stage(&source, &program.reflection), &mut source)
            {
                let path = folder.join(files::safe_name(&format!("{name}.vert")));
                stages.insert(
                    0,
                    StageSource::new(Stage::Vertex, Code::Glsl(vec![SourceFile::new(&path, &text).whole()])),
                );
                program = compiler.compile(&source, &options)?;
                found.files.files.insert(0, path.clone());
                add_new(&mut scenes, path, text)?;
            }
            let (name, text) = starter::scene(&folder, &found, &source, &program, &flags, &options)?;
            let path = folder.join(files::safe_name(&format!("{name}.toml")));
            add_new(&mut scenes, path, text)?;
        }
    }

    create(&root.join(SETTINGS_FILE), include_str!("template/settings.toml"))?;
    create(&root.join(SCHEMA_FILE), &schema())?;
    create(&root.join(".gitignore"), &format!("/{OUT_FOLDER}/\n"))?;
    if scenes.is_empty() {
        create(&root.join(".github/workflows/shaderproof.yml"), include_str!("template/workflow.yml"))?;
        example(&root)?;
        print("Next: `shaderproof run`, or `shaderproof init SHADER...` for a scene with your own shaders.\n")?;
    } else {
        scenes.iter().try_for_each(|(path, text)| create(path, text))?;
        print(
            "Next: edit the values, see the picture with `shaderproof run`, and accept it with `shaderproof bless`.\n",
        )?;
    }
    Ok(Exit::Passed)
}

/// Notes a file to write, unless its name is taken.
fn add_new(planned: &mut Vec<(PathBuf, String)>, path: PathBuf, text: String) -> Result<(), Diagnostic> {
    if path.symlink_metadata().is_ok() || planned.iter().any(|(earlier, _)| *earlier == path) {
        let kind = if files::has_extension(&path, &["toml"]) { "scene" } else { "shader" };
        return Err(Diagnostic::in_file(&files::shortened(&path), format!("there is already a {kind} of this name"))
            .help("rename or delete it to write a new one"));
    }
    planned.push((path, text));
    Ok(())
}

/// The programs of these files and folders. A lone stage finds its partners by its stem.
fn with_partners(paths: &[PathBuf], flags: &Flags) -> Result<Vec<FoundProgram>, Diagnostic> {
    let search = Search { sources_only: true, ..Search::default() };
    let findings = search.find(paths, flags)?;
    findings.warning().iter().for_each(complain);
    if findings.programs.is_empty() && !paths.is_empty() {
        return Err(Diagnostic::new("there is no shader in the folders given"));
    }
    let mut programs: Vec<FoundProgram> = Vec::new();
    for mut found in findings.programs {
        if let ([lone], None, []) = (&found.files.files[..], found.listing, &found.files.entry_points[..])
            && let Some(whole) =
                search.find(&namesakes(lone), flags)?.programs.into_iter().find(|it| it.files.files.contains(lone))
        {
            found = whole;
        }
        if found.listing.is_some() || programs.iter().all(|earlier| earlier.files != found.files) {
            programs.push(found);
        }
    }
    Ok(programs)
}

/// The shaders beside a file that have its stem, and are not compiled unless it is.
fn namesakes(file: &Path) -> Vec<PathBuf> {
    let is_binary = |path: &Path| files::has_extension(path, &["spv"]);
    let entries = files::absolute(&file.with_file_name("")).read_dir().into_iter().flatten().flatten();
    (entries.map(|entry| file.with_file_name(entry.file_name())))
        .filter(|path| ProgramSource::is_shader_file(path) && is_binary(path) == is_binary(file))
        .filter(|path| ProgramSource::stem(path) == ProgramSource::stem(file))
        .collect()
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
