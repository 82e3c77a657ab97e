//! What `fuzz/` calls: the parsers and the planner. A device is opened for its capabilities, and runs nothing.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::assets::mesh::{self, Model, Selection};
use crate::assets::texture;
use crate::emitter::source::SourceFile;
use crate::emitter::{Program, ProgramSource};
use crate::harness::{Config, Harness, Validation};
use crate::picture::Stored;
use crate::plan::Plan;
use crate::runner::Status;
use crate::runner::expectations::Expectations;
use crate::scene::{Refusal, Scene};

/// Parses and plans cases.
pub struct Planner {
    harness: Harness,
    /// The programs of each scene so far, by [`key`].
    compiled: HashMap<String, Option<Vec<Option<Arc<Program>>>>>,
}

impl Planner {
    /// glslang is slow beside the parsers, so only the first scenes, which are the seeds, are compiled.
    const MAX_COMPILED: usize = 1000;

    /// Opens the default device.
    pub fn open() -> Self {
        let config = Config { validation: Validation::Off, cache: None, ..Config::default() };
        Self { harness: Harness::new(&config).expect("a Vulkan device"), compiled: HashMap::new() }
    }

    /// Parses a case, and plans it if its programs are known.
    pub fn plan(&mut self, file: &Arc<SourceFile>) -> Result<(), Refusal> {
        let scene = crate::formats::parse(file, &Default::default(), &Default::default())?;
        Plan::check_requirements(&scene, self.harness.caps())?;
        let key = key(&scene);
        if self.compiled.len() < Self::MAX_COMPILED && !self.compiled.contains_key(&key) {
            self.compiled.insert(key.clone(), self.harness.compile(&scene).ok());
        }
        match self.compiled.get(&key) {
            Some(Some(programs)) => Plan::new(&scene, programs, self.harness.caps()).map(drop),
            _ => Ok(()),
        }
    }
}

/// What tells the programs of one scene from those of another.
fn key(scene: &Scene) -> String {
    let keys = scene.programs.iter().map(|shaders| {
        let source = match &shaders.source {
            ProgramSource::Stages { stages, .. } => {
                let stages = stages.iter().map(|it| (it.stage, &it.entry_point, it.code.span().map(|it| it.text())));
                format!("{:?}", stages.collect::<Vec<_>>())
            }
            other => format!("{other:?}"),
        };
        format!("{source}{:?}{}", shaders.options, shaders.must_not_compile)
    });
    keys.collect()
}

/// Reads bytes as the model, texture or picture that a file of this name would be, and does all that a scene may do to it.
pub fn read_asset(name: &str, bytes: &[u8]) {
    let path = Path::new(name);
    if crate::files::has_extension(path, &texture::EXTENSIONS) {
        let _ = texture::parse(bytes, path).map(|image| image.upside_down());
    } else if !crate::files::has_extension(path, &mesh::EXTENSIONS) {
        let _ = Stored::from_bytes(bytes, path).map(Stored::into_picture);
    } else if let Ok(model) = Model::parse(bytes, path, &mut |_| Ok(bytes.into())) {
        if let Model::Gltf(gltf) = &model {
            let _ = gltf.image(Some("0"));
        }
        for mut geometry in
            [None, Some("a")].into_iter().flat_map(|part| model.geometry(&Selection { part, ..Selection::default() }))
        {
            geometry.add_flat_normals();
            geometry.add_tangents();
            geometry.add_bitangents();
        }
    }
}

/// Reads a file as a baseline, as a list of patterns and as a result file.
pub fn read_lists(path: &Path) {
    let patterns = [path.to_owned()];
    for expectations in [Expectations::read(Some(path), &[], &[]), Expectations::read(None, &patterns, &[])] {
        let _ = expectations.map(|it| (it.verdict("a/b.toml", Status::Fail), it.exclusion("a/b.toml").is_some()));
    }
    let _ = crate::report::json::read(path);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_number_in_a_capture_makes_the_planner_panic() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/wgpu-v1.capture");
        let text = std::fs::read_to_string(folder.join("capture.json")).unwrap();
        let mut planner = Planner::open();
        let mut plans = |text: &str| planner.plan(&SourceFile::new(folder.join("input.capture"), text)).is_ok();
        assert!(plans(&text));
        let numbers = regex::Regex::new(r"[:\[,](\d+)").unwrap();
        let extremes = ["0", "4294967295", "3", "18446744073709551615", "65536"].into_iter().cycle();
        let mut refused = 0;
        for (found, extreme) in numbers.captures_iter(&text).zip(extremes) {
            let number = found.get(1).unwrap();
            refused += usize::from(!plans(&[&text[..number.start()], extreme, &text[number.end()..]].concat()));
        }
        assert!(refused > 50, "{refused}");
    }
}
