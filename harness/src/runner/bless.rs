//! Makes goldens of saved renders, and finds goldens that nothing uses. The only writer of goldens.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Case;
use super::cases::is_combination;
use super::discover::{golden_folder, or_default};
use super::orphans::{forget_flags, note_flags};
use super::saved::{Candidate, Render, SavedFolder};
use crate::emitter::Diagnostic;
use crate::files;
use crate::formats::is_capture;
use crate::goldens::{GoldenFolder, device_words, file_stem, frame_of, is_for_device, is_golden};
use crate::judge::Golden;
use crate::picture::{Effort, Origin, Stored};
use crate::project::{Flags, GOLDENS_FOLDER, Project, SCENES_FOLDER};
use crate::scene::{Margin, Tolerance};

/// Which devices a new golden is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Those that the golden it replaces was for.
    AsBefore,
    /// The one that drew it, by these words of its name, or else by its name up to any bracket.
    Device(Option<String>),
}

/// Makes goldens of the pictures that a run of `case` saved in `out`, and gives their paths.
///
/// Writes nothing if the case had other faults, or if its files or goldens have changed since,
/// or if the pictures were drawn with other flags.
pub(crate) fn accept(case: &Case, out: &Path, scope: &Scope, flags: &Flags) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut saved = SavedFolder::open(out, &case.saved_name());
    let is_other = |render: &&Render| !case.is_program && render.flags != flags.portable(&case.project);
    if let Some(render) = saved.record.render.as_ref().filter(is_other) {
        let words = render.flags.words(&case.project.root);
        let words = if words.is_empty() { " none" } else { &words };
        let error = Diagnostic::new(format!("its saved render was drawn with other shader flags:{words}"));
        return Err(error.help(format!("run it again, or accept that one: {}", saved.accept_command(case))));
    }
    let (Some(render), Some(folder)) = (saved.record.render.take(), &case.goldens) else {
        return Ok(Vec::new());
    };
    for (input, digest) in &render.inputs {
        let path = case.project.root.join(input);
        // The pictures of a program may be accepted where it has not been built.
        if files::digest(&path) != *digest && (path.exists() || !case.is_program) {
            return Err(stale(case, &path));
        }
    }
    if let Some(objection) = &render.objection {
        return Err(Diagnostic::new(format!("it fails for more than its goldens: {objection}")));
    }
    if render.rejected {
        return Err(
            Diagnostic::new("its picture was rejected in `shaderproof view`").help("accept it there, or run it again")
        );
    }
    let goldens = GoldenFolder::open(folder);
    let prepare = |candidate| Replacement::prepare(case, &render, candidate, &saved, &goldens, scope);
    let replacements = render.pictures.iter().map(prepare).collect::<Result<Vec<_>, _>>()?;
    note_flags(folder, &render.flags)?;
    for Replacement { bytes, path, superseded } in &replacements {
        // Waiting for the disk guards an old golden, and a first one can be drawn again.
        let write = if superseded.is_some() || path.exists() { files::write_durably } else { files::write };
        write(path, bytes)?;
        if let Some(old) = superseded {
            remove(old)?;
        }
    }
    // The goldens stand whether or not this is noted, and a second attempt finds them equal.
    let _ = saved.commit();
    Ok(replacements.into_iter().map(|replacement| replacement.path).collect())
}

fn stale(case: &Case, changed: &Path) -> Diagnostic {
    Diagnostic::new(format!("its saved render is stale: {} has changed since", files::shortened(changed).display()))
        .help(match case.is_program {
            true => "look at a new one first: run `shaderproof exec` again".into(),
            false => format!("look at a new one first: shaderproof run {}", files::shell_word(&case.argument())),
        })
}

/// A saved picture of up to this many bytes has too little to gain from being compressed again.
const SMALL_FILE_BYTES: usize = 16 << 10;

struct Replacement {
    bytes: Vec<u8>,
    path: PathBuf,
    /// The old golden, if it is another kind of file.
    superseded: Option<PathBuf>,
}

impl Replacement {
    fn prepare(
        case: &Case,
        render: &Render,
        candidate: &Candidate,
        saved: &SavedFolder,
        goldens: &GoldenFolder,
        scope: &Scope,
    ) -> Result<Self, Diagnostic> {
        let file = saved.path(&candidate.file);
        let bytes = file.is_file().then(|| fs::read(&file).ok()).flatten();
        let bytes = bytes.filter(|bytes| Some(blake3::hash(bytes).to_string()) == candidate.digest);
        let mut bytes = bytes.ok_or_else(|| stale(case, &file))?;
        let stored = Stored::from_bytes(&bytes, &file)?;
        let origin = Origin::new(&render.device, &render.driver);
        let is_ready = bytes.len() <= SMALL_FILE_BYTES && stored.origin() == Some(&origin);
        let picture = stored.into_picture();
        let old = goldens.find(&candidate.output, &render.device, &picture);
        // After a bless that was killed, some goldens are the new ones already.
        let exact = Tolerance { margin: Some(Margin::EXACT), ..Tolerance::default() };
        if files::digest(&old) != candidate.golden_digest
            && Golden::read(&old, &picture).judge(&picture, exact).is_err()
        {
            return Err(stale(case, &old));
        }
        let path = match scope {
            Scope::AsBefore if files::has_extension(&old, &[picture.extension()]) => old.clone(),
            Scope::AsBefore => old.with_extension(picture.extension()),
            Scope::Device(words) => {
                let words = words.as_deref().or(render.device.split(" (").next()).unwrap_or_default();
                if !is_for_device(words, &render.device) {
                    return Err(Diagnostic::new(format!("`{words}` is not in the device's name, `{}`", render.device)));
                }
                let stem = file_stem(&candidate.output);
                let words = device_words(words);
                old.with_file_name(format!("{stem}@{words}.{}", picture.extension()))
            }
        };
        files::keep_inside(&case.project.root.join(GOLDENS_FOLDER), path.parent().unwrap_or(&path))?;
        let superseded = (old != path && old.file_stem() == path.file_stem() && old.exists()).then_some(old);
        if !is_ready {
            bytes = picture.encode_from(origin.into(), Effort::Small).map_err(|error| error.about(&path))?;
        }
        Ok(Self { bytes, path, superseded })
    }
}

fn remove(path: &Path) -> Result<(), Diagnostic> {
    fs::remove_file(path).map_err(|error| Diagnostic::in_file(path, format!("cannot remove it: {error}")))
}

/// The goldens whose scene is gone from the folders among `paths`, in which `cases` were found.
pub(crate) fn goldens_without_scene(paths: &[PathBuf], cases: &[Case]) -> Vec<PathBuf> {
    let given: Vec<_> =
        or_default(paths).iter().filter(|path| path.is_dir()).map(|path| files::absolute(path)).collect();
    let in_use: HashSet<_> = cases.iter().filter_map(|case| case.goldens.as_deref()).collect();
    let combinations = cases.iter().filter(|case| !case.parameters.is_empty());
    let of_matrices: HashSet<_> = combinations.filter_map(|case| case.goldens.as_deref()?.parent()).collect();
    let projects: BTreeSet<_> = cases.iter().filter(|case| case.goldens.is_some()).map(|case| &case.project).collect();

    let mut orphans = Vec::new();
    for project in projects {
        let top = project.root.join(GOLDENS_FOLDER);
        let mut scenes = SceneFolders { project, listed: HashMap::new() };
        let entries = WalkDir::new(&top).min_depth(2).sort_by_file_name().into_iter().flatten();
        for golden in entries.filter(|entry| entry.file_type().is_file() && is_golden(entry.path())) {
            let folder = golden.path().parent().unwrap_or(&top);
            let owner = folder.parent().filter(|owner| is_combination(folder) && *owner != top).unwrap_or(folder);
            let is_given = scenes.homes(owner).iter().any(|home| given.iter().any(|given| home.starts_with(given)));
            // A scene that was not asked for, or whose matrix cannot be read, keeps all of its goldens.
            let mut has_scene = || scenes.has(folder) || (scenes.has(owner) && owner != folder);
            // Nothing here knows which programs `exec` is run on.
            let is_programs = folder.parent() == Some(&top) && !is_capture(folder) && frame_of(golden.path()).is_some();
            let is_unused = !is_programs && !in_use.contains(folder);
            let is_of_test = || Stored::read(golden.path()).is_ok_and(|file| file.is_of_test());
            if is_given && is_unused && (of_matrices.contains(owner) || !has_scene()) && !is_of_test() {
                orphans.push(golden.into_path());
            }
        }
    }
    orphans
}

/// Finds the scene files that golden folders belong to.
struct SceneFolders<'a> {
    project: &'a Project,
    /// The golden folders of the scenes in each folder that has been listed.
    listed: HashMap<PathBuf, HashSet<PathBuf>>,
}

impl SceneFolders<'_> {
    /// The folders in which the scene of a golden folder could be.
    fn homes(&self, goldens: &Path) -> [PathBuf; 2] {
        let root = &self.project.root;
        let inner =
            goldens.strip_prefix(root.join(GOLDENS_FOLDER)).ok().and_then(Path::parent).unwrap_or(Path::new(""));
        [root.join(SCENES_FOLDER).join(inner), root.join(inner)]
    }

    fn has(&mut self, goldens: &Path) -> bool {
        let project = self.project;
        let list = |home: &PathBuf| {
            let scenes = fs::read_dir(home).into_iter().flatten().flatten();
            scenes.filter_map(|scene| golden_folder(project, &scene.path())).collect()
        };
        self.homes(goldens).into_iter().any(|home| self.listed.entry(home).or_insert_with_key(list).contains(goldens))
    }
}

/// Deletes an orphaned golden, and its folder if that empties it. Refuses a file that shaderproof did not write.
pub(crate) fn prune(golden: &Path) -> Result<(), Diagnostic> {
    let whole = files::absolute(golden);
    if let Some((top, folder)) = whole.ancestors().find(|above| above.ends_with(GOLDENS_FOLDER)).zip(whole.parent()) {
        files::keep_inside(top, folder)?;
    }
    if Stored::read(golden)?.format().is_none() {
        let error = Diagnostic::in_file(golden, "kept, since nothing in it says that shaderproof wrote it");
        return Err(error.help("delete it yourself if it is of no use"));
    }
    remove(golden)?;
    golden.parent().into_iter().for_each(forget_flags);
    let folders = golden.ancestors().skip(1).take_while(|folder| !folder.ends_with(GOLDENS_FOLDER));
    let _ = folders.into_iter().try_for_each(fs::remove_dir);
    Ok(())
}
