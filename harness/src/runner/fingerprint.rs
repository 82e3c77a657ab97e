//! Sums up in one hash all that a case's result depends on, so that `run --changed` can tell when nothing has moved.
//!
//! Reads files, and writes nothing. Where it is in doubt it gives no fingerprint, and the case runs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Case;
use crate::emitter::Program;
use crate::files;
use crate::goldens::GoldenFolder;

/// Equal for two tries at a case only if they would do the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Fingerprint(String);

/// What all cases of a process share: the settings, the device and the software that drives it.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings(blake3::Hash);

/// What a case was made from.
pub(super) struct Ingredients<'a> {
    pub files: &'a BTreeSet<PathBuf>,
    /// They stand for the compilers, and for the places where an include was not found.
    pub programs: &'a [Arc<Program>],
    /// A file changed after this may not be the one that was read.
    pub read_at: SystemTime,
}

impl Surroundings {
    /// Those of this process, whose device is open.
    #[cfg(feature = "cli")]
    pub fn find(settings: &impl Serialize, device: &crate::gpu::DeviceInfo) -> Option<Self> {
        let software: Vec<_> = loaded_code().iter().map(|path| stamp(path)).collect::<Option<_>>()?;
        let all = serde_json::to_vec(&(settings, device, software, driver_variables())).ok()?;
        Some(Self(blake3::hash(&all)))
    }

    pub(super) fn fingerprint(self, case: &Case, ingredients: &Ingredients<'_>) -> Option<Fingerprint> {
        let goldens = case.goldens.as_deref().map(GoldenFolder::open);
        let paths = ingredients.files.iter().map(PathBuf::as_path).chain(goldens.iter().flat_map(GoldenFolder::paths));
        let mut contents = Vec::new();
        for path in paths {
            let whole = files::absolute(path);
            let digest = files::digest(path);
            if files::is_changed_since(path, ingredients.read_at) {
                return None;
            }
            contents.push((files::slashed(whole.strip_prefix(&case.project.root).unwrap_or(&whole)), digest));
        }
        contents.sort();

        let mut hasher = blake3::Hasher::new_keyed(self.0.as_bytes());
        hasher.update(&serde_json::to_vec(&(&case.name, contents)).ok()?);
        for module in ingredients.programs.iter().flat_map(|program| &program.modules) {
            hasher.update(&module.spirv.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        }
        Some(Fingerprint(hasher.finalize().to_hex()[..32].into()))
    }
}

/// This program and, where the system lists them, its libraries: a driver can be rebuilt under the same version.
#[cfg(feature = "cli")]
fn loaded_code() -> BTreeSet<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let code = maps.lines().filter(|line| line.split(' ').nth(1).is_some_and(|access| access.contains('x')));
    let libraries = code.filter_map(|line| line.find('/').map(|start| PathBuf::from(&line[start..])));
    libraries.filter(|path| path.is_file()).chain([std::env::current_exe().unwrap_or_default()]).collect()
}

/// Stands for a build of a program or library, which may be too large to hash at each start.
#[cfg(feature = "cli")]
fn stamp(path: &std::path::Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// The variables that loaders, layers and drivers read.
#[cfg(feature = "cli")]
fn driver_variables() -> BTreeSet<(String, String)> {
    const PREFIXES: &str = "VK_ MESA_ GALLIUM_ GALLIVM_ LP_ LVP_ NIR_ DRAW_ DRI_ LIBGL_ EGL_ RADV_ ACO_ AMD_ ANV_ \
        INTEL_ NVK_ NAK_ TU_ IR3_ PAN ZINK_ MVK_ SWIFTSHADER_ __GL __EGL __NV __VK";
    let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
    let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
    variables.filter(|(name, _)| PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))).collect()
}
