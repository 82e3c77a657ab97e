//! Finds the cases below some paths, and names them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::cases::{Case, expand, split_parameters};
use crate::emitter::Diagnostic;
use crate::formats::Parameters;
use crate::project::{Flags, GOLDENS_FOLDER, OUT_FOLDER, Project, SCENES_FOLDER};
use crate::{files, formats, readable};

/// Files of other tools, which a search passes over although they are TOML.
const OTHER_TOML: [&str; 7] =
    ["Cargo.toml", "clippy.toml", "deny.toml", "pixi.toml", "pyproject.toml", "rust-toolchain.toml", "rustfmt.toml"];

/// Every case at or below `paths`, in order of name. With no path, those in the current project's `scenes/`.
///
/// A search passes over hidden files, build folders and the TOML files of Cargo and the like.
///
/// A scene's path may end in some of its parameters, as in `a.toml:FOG=true`. `flags` only open folders.
pub(crate) fn discover(paths: &[PathBuf], flags: &Flags) -> Result<Vec<Case>, Diagnostic> {
    let mut found = BTreeMap::new();
    let mut picked = Vec::new();
    for given in or_default(paths) {
        match given.to_str().map(split_parameters).filter(|(_, settings)| !settings.is_empty() && !given.exists()) {
            Some((file, settings)) => picked.extend(pick(file.as_ref(), settings, flags)?),
            None => {
                // Nobody named the default folder, so it opens nothing if it is a link.
                let readable =
                    if paths.is_empty() { readable::enclosing(Path::new("")) } else { readable::opened_by(&given) };
                search(&given, &readable, &mut found)?;
            }
        }
    }
    picked.retain(|case| !found.contains_key(&files::absolute(&case.path)));
    picked.sort_by_cached_key(|case| files::absolute(&case.argument()));
    picked.dedup_by_key(|case| files::absolute(&case.argument()));
    let mut cases = expand(found.into_values().collect(), flags);
    cases.extend(picked);
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases.chunk_by_mut(|a, b| a.name == b.name).for_each(separate_namesakes);
    cases.sort_by(|a, b| a.name.cmp(&b.name));

    let clash =
        |a: &Path, b: &Case, what: String| Diagnostic::new(format!("{} and {} {what}", a.display(), b.path.display()));
    if let Some([a, b]) = cases.windows(2).find(|pair| pair[0].name == pair[1].name) {
        let error = clash(&a.path, b, format!("would both be named `{}`", a.name));
        return Err(error.help("name a folder that holds both, or run them apart"));
    }
    let mut owners = HashMap::new();
    for (case, folder) in cases.iter().filter_map(|case| Some((case, case.goldens.as_ref()?))) {
        if let Some(other) = owners.insert(folder, &case.path).cloned().or_else(|| namesake_in_scenes(case)) {
            return Err(
                clash(&other, case, format!("would share the goldens in {}", folder.display())).help("rename one")
            );
        }
    }
    Ok(cases)
}

/// The cases of a scene that have each of `settings`, which is text such as `:FOG=true`.
fn pick(file: &Path, settings: &str, flags: &Flags) -> Result<Vec<Case>, Diagnostic> {
    let cases = discover(&[file.into()], flags)?;
    let has = |case: &Case, setting: &str| format!("{}:", case.parameters).contains(&format!(":{setting}:"));
    let is_picked = |case: &&Case| settings.split(':').skip(1).all(|setting| has(case, setting));
    let picked: Vec<_> = cases.iter().filter(is_picked).cloned().collect();
    if picked.is_empty() {
        let error = Diagnostic::in_file(file, format!("it has no case with `{settings}`"));
        return Err(error.suggest(settings, cases.iter().map(|case| case.parameters.to_string())));
    }
    Ok(picked)
}

/// Names cases that have one name from the folder that holds them all. A project's cases keep theirs, which baselines rely on.
fn separate_namesakes(cases: &mut [Case]) {
    if cases.len() < 2 {
        return;
    }
    let wholes: Vec<_> = cases.iter().map(|case| files::absolute(&case.path)).collect();
    let common = files::common_folder(&wholes);
    for (case, whole) in cases.iter_mut().zip(&wholes).filter(|(_, whole)| Project::find(whole).is_none()) {
        case.name = format!("{}{}", files::slashed(whole.strip_prefix(common).unwrap_or(whole)), case.parameters);
    }
}

/// `scenes/a.toml` for `a.toml`, which would replace its goldens even in a run of its own.
fn namesake_in_scenes(case: &Case) -> Option<PathBuf> {
    let root = &case.project.root;
    let whole = files::absolute(&case.path);
    let from_root = whole.strip_prefix(root).ok().filter(|path| !path.starts_with(SCENES_FOLDER))?;
    Some(root.join(SCENES_FOLDER).join(from_root)).filter(|path| path.is_file()).map(|path| files::shortened(&path))
}

pub(super) fn or_default(paths: &[PathBuf]) -> Vec<PathBuf> {
    if !paths.is_empty() {
        return paths.to_vec();
    }
    let root = Project::find(Path::new("")).map(|project| project.root).unwrap_or_default();
    Vec::from_iter(Some(files::shortened(&root.join(SCENES_FOLDER))).filter(|folder| folder.is_dir()))
}

/// The whole paths of the folders in which [`discover`] would find a new case.
#[cfg(feature = "cli")]
pub(crate) fn searched_folders(paths: &[PathBuf]) -> Vec<PathBuf> {
    let below = |given| WalkDir::new(given).follow_links(true).into_iter().filter_entry(is_searched).flatten();
    let entries = or_default(paths).into_iter().map(|given| files::absolute(&given)).flat_map(below);
    entries.filter(|entry| entry.file_type().is_dir()).map(DirEntry::into_path).collect()
}

/// Adds the cases at or below `given`, by their whole paths.
fn search(given: &Path, readable: &[PathBuf], found: &mut BTreeMap<PathBuf, Case>) -> Result<(), Diagnostic> {
    let metadata = given.metadata().map_err(|error| files::cannot_read(given, &error))?;
    let whole = files::absolute(given);
    let is_folder = metadata.is_dir() && !formats::is_capture(&whole);
    let base = if is_folder { &whole } else { whole.parent().unwrap_or(&whole) };
    let mut projects = HashMap::new();
    let mut add = |path: PathBuf, whole: PathBuf| {
        let folder = whole.parent().unwrap_or(base);
        let project: &Option<Project> = projects.entry(folder.to_owned()).or_insert_with(|| Project::find(folder));
        let named_from = project.as_ref().map_or(base, |project| &project.root);
        let name = files::slashed(whole.strip_prefix(named_from).unwrap_or(&whole));
        let project = project
            .clone()
            .unwrap_or_else(|| Project { root: readable::future_project_root(folder).unwrap_or(base.into()) });
        let goldens = golden_folder(&project, &whole);
        found.entry(whole).or_insert(Case {
            name,
            path,
            parameters: Parameters::default(),
            project,
            goldens,
            readable: readable.into(),
            is_program: false,
        });
    };
    if !is_folder {
        add(given.into(), whole.clone());
        return Ok(());
    }
    let mut entries = WalkDir::new(given).follow_links(true).into_iter().filter_entry(is_searched);
    while let Some(entry) = entries.next() {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() && formats::is_capture(entry.path()) => {
                entries.skip_current_dir();
                entry.into_path()
            }
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path().filter(|path| path.is_symlink() && !path.exists()) {
                // Such as an editor's lock.
                Some(link) if is_hidden(link.file_name().unwrap_or_default()) => continue,
                Some(link) if link.extension().is_none() => {
                    let error =
                        Diagnostic::in_file(link, "this link leads nowhere, and may stand for a folder of cases");
                    return Err(error.help("mend it or remove it"));
                }
                // It fails when it runs, if it is named like a case.
                Some(link) => link.into(),
                None => return Err(Diagnostic::new(format!("cannot search for cases: {error}"))),
            },
        };
        if formats::is_case(&path) {
            let whole = whole.join(path.strip_prefix(given).unwrap_or(&path));
            add(path, whole);
        }
    }
    Ok(())
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_foreign = || match entry.file_type().is_dir() {
        true => [GOLDENS_FOLDER, OUT_FOLDER].contains(&&*name) || entry.path().join("CACHEDIR.TAG").exists(),
        false => OTHER_TOML.contains(&&*name),
    };
    entry.depth() == 0 || !(is_hidden(entry.file_name()) || is_foreign())
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// `ROOT/scenes/a/b.toml` keeps its goldens in `ROOT/golden-images/a/b`.
///
/// A capture keeps its extension there, since `exec` may have the folder of the bare name.
pub(super) fn golden_folder(project: &Project, scene: &Path) -> Option<PathBuf> {
    let is_capture = formats::is_capture(scene);
    let from_root =
        scene.strip_prefix(&project.root).ok().filter(|_| is_capture || files::has_extension(scene, &["toml"]))?;
    let inner = from_root.strip_prefix(SCENES_FOLDER).unwrap_or(from_root);
    let last = files::safe_name(&if is_capture { inner.file_name()? } else { inner.file_stem()? }.to_string_lossy());
    Some(project.root.join(GOLDENS_FOLDER).join(inner.parent()?).join(last))
}

/// Where the results of the case at `path` go by default: in its project, or else in the current folder.
pub(crate) fn default_out(path: &Path) -> PathBuf {
    let project = Project::find(path).or_else(|| Project::find(Path::new("")));
    files::shortened(&project.map(|project| project.root).unwrap_or_default().join(OUT_FOLDER))
}

/// Where the results of `cases` go by default: with those of the first.
pub(crate) fn default_out_of(cases: &[Case]) -> PathBuf {
    default_out(cases.first().map_or(Path::new(""), |case| &case.path))
}

/// Keeps the cases whose name contains one of `texts`, or all if there are none. Each text must match some case.
#[cfg(feature = "cli")]
pub(crate) fn keep_named(cases: &mut Vec<Case>, texts: &[String]) -> Result<(), Diagnostic> {
    if let Some(text) = texts.iter().find(|text| !cases.iter().any(|case| case.name.contains(*text))) {
        return Err(Diagnostic::new(format!("no case matched the filter `{text}`")));
    }
    cases.retain(|case| texts.is_empty() || texts.iter().any(|text| case.name.contains(text)));
    Ok(())
}
