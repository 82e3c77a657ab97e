//! Finds the programs among files and folders, for every command: those that `shaderproof.toml`
//! lists, and then those that the other files form by the emitter's rule. Compiles nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{Flags, OUT_FOLDER, Project};
use crate::emitter::{Diagnostic, Options, ProgramFiles, Sifted};
use crate::formats::toml::Settings;
use crate::{files, readable};

/// One program, or one `.shader` file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FoundProgram {
    /// Its name in the list, or else [`FoundProgram::folder`] and its stem.
    pub name: String,
    /// The folders of its first file below the one that was given, each with a `/`.
    pub folder: String,
    pub files: ProgramFiles,
    /// The index of its table in `shaderproof.toml`.
    pub listing: Option<usize>,
    pub project: Option<Project>,
    /// The folders that it may read, besides the include folders of the command line.
    pub readable: Vec<PathBuf>,
}

impl FoundProgram {
    pub fn options(&self, flags: &Flags) -> Result<Options, Diagnostic> {
        let mut options = flags.over(self.project.as_ref(), flags.confinement(&self.readable))?.options;
        if let (Some(project), Some(listing)) = (&self.project, self.listing) {
            Settings::of(&project.root, options.confinement.as_ref())?.apply_listing(listing, &mut options)?;
        }
        Ok(options)
    }
}

/// What a search of folders leaves out. A file that is named is always taken.
#[derive(Default)]
pub(crate) struct Search<'a> {
    /// A folder that is not searched.
    pub output: Option<&'a Path>,
    /// Whether `.spv` files are passed over.
    pub sources_only: bool,
    /// The whole paths of files that are dealt with elsewhere.
    pub taken: HashSet<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub programs: Vec<FoundProgram>,
    /// Files that look like shaders, and are in no program.
    pub passed_over: Vec<PathBuf>,
}

impl Findings {
    /// Names the files that were passed over.
    pub fn warning(&self) -> Option<Diagnostic> {
        let names: Vec<_> = self.passed_over.iter().map(|path| path.display().to_string()).collect();
        let warning = Diagnostic::new(format!("these files were passed over: {}", names.join(", "))).help(
            "a search takes sources that have an entry point; `--entry` or `--epilogue` gives one, \
             and a file that is named is always taken",
        );
        (!names.is_empty()).then(|| warning.warning())
    }
}

/// The files of one project, or of none.
#[derive(Default)]
struct Candidates {
    named: BTreeSet<PathBuf>,
    searched: Vec<PathBuf>,
}

/// What was given on the command line.
struct Given {
    whole: PathBuf,
    is_folder: bool,
    readable: Vec<PathBuf>,
}

impl Search<'_> {
    pub fn find(&self, paths: &[PathBuf], flags: &Flags) -> Result<Findings, Diagnostic> {
        let mut given = Vec::new();
        let mut projects: BTreeMap<Option<Project>, Candidates> = BTreeMap::new();
        let mut project_of: HashMap<PathBuf, Option<Project>> = HashMap::new();
        let mut project = |file: &Path| {
            let folder = file.parent().unwrap_or(file);
            project_of.entry(folder.into()).or_insert_with(|| Project::find(folder)).clone()
        };
        for path in paths {
            let is_folder = path.metadata().map_err(|error| files::cannot_read(path, &error))?.is_dir();
            given.push(Given { whole: files::absolute(path), is_folder, readable: readable::opened_by(path) });
            if !is_folder {
                projects.entry(project(path)).or_default().named.insert(plain(path));
                continue;
            }
            // The list may have files of any name.
            projects.entry(Project::find(path)).or_default();
            for file in self.walk(path)? {
                projects.entry(project(&file)).or_default().searched.push(file);
            }
        }
        let mut findings = Findings::default();
        for (project, candidates) in projects {
            self.add_project(project, candidates, &given, flags, &mut findings)?;
        }
        separate_namesakes(&mut findings.programs);
        Ok(findings)
    }

    /// Just the programs that a project lists.
    pub fn listed(project: Project, flags: &Flags) -> Result<Findings, Diagnostic> {
        let given =
            Given { whole: project.root.clone(), is_folder: true, readable: readable::enclosing(&project.root) };
        let mut findings = Findings::default();
        Self::default().add_project(Some(project), Candidates::default(), &[given], flags, &mut findings)?;
        Ok(findings)
    }

    /// Leaves out what is hidden, and the folders of outputs and builds.
    fn walk(&self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let output = self.output.and_then(|folder| folder.canonicalize().ok());
        let is_made = |folder: &Path| {
            folder.ends_with(OUT_FOLDER) || folder.join("CACHEDIR.TAG").exists() || folder.canonicalize().ok() == output
        };
        let is_searched = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || !(is_hidden || entry.file_type().is_dir() && is_made(entry.path()))
        };
        let mut found = Vec::new();
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => found.push(plain(entry.path())),
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => match error.path().filter(|path| path.is_symlink()) {
                    // Such as an editor's lock.
                    Some(link) if link.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) => {}
                    // It fails when it is read, if it is named as a shader.
                    Some(link) if link.extension().is_some() => found.push(plain(link)),
                    _ => return Err(Diagnostic::new(format!("cannot search for shaders: {error}"))),
                },
            }
        }
        found.retain(|path| Sifted::concerns(path));
        Ok(found)
    }

    fn add_project(
        &self,
        project: Option<Project>,
        Candidates { named, searched }: Candidates,
        given: &[Given],
        flags: &Flags,
        findings: &mut Findings,
    ) -> Result<(), Diagnostic> {
        let readable = BTreeSet::from_iter(given.iter().flat_map(|given| given.readable.clone()));
        let confinement = flags.confinement(&Vec::from_iter(readable));
        let options = flags.over(project.as_ref(), confinement)?.options;
        let listed = match &project {
            Some(project) => Settings::of(&project.root, options.confinement.as_ref())?.programs(&options)?,
            None => Vec::new(),
        };
        let found = |files: ProgramFiles, listing: Option<(String, usize)>| {
            let wholes: Vec<_> = files.files.iter().map(|file| files::absolute(file)).collect();
            let holders = given.iter().filter(|given| wholes.iter().any(|whole| whole.starts_with(&given.whole)));
            let readable: BTreeSet<PathBuf> = holders.flat_map(|given| given.readable.clone()).collect();
            let below = given.iter().filter(|it| it.is_folder).find_map(|it| wholes[0].strip_prefix(&it.whole).ok());
            let folder = folders_of(below.unwrap_or(Path::new("")));
            let (name, listing) = listing.unzip();
            (!readable.is_empty()).then(|| FoundProgram {
                name: name.unwrap_or_else(|| folder.clone() + &files.name()),
                folder,
                files,
                listing,
                project: project.clone(),
                readable: readable.into_iter().collect(),
            })
        };

        let in_list: HashSet<_> =
            listed.iter().flat_map(|it| &it.files.files).map(|file| files::absolute(file)).collect();
        let is_unlisted = |path: &PathBuf| in_list.is_empty() || !in_list.contains(&files::absolute(path));
        let is_free = |path: &PathBuf| is_unlisted(path) && !self.taken.contains(&files::absolute(path));
        let Sifted { shaders, mut passed_over } = Sifted::new(&searched, &options);
        let (binaries, shaders): (Vec<_>, Vec<_>) = shaders
            .into_iter()
            .filter(is_free)
            .partition(|path| self.sources_only && files::has_extension(path, &["spv"]));
        passed_over.extend(binaries);
        findings.passed_over.extend(passed_over.into_iter().filter(|path| is_free(path) && !named.contains(path)));

        let groups = ProgramFiles::group(named.into_iter().filter(is_unlisted).chain(shaders), &options);
        findings.programs.extend(listed.into_iter().filter_map(|it| found(it.files, Some((it.name, it.listing)))));
        findings.programs.extend(groups.into_iter().filter_map(|files| found(files, None)));
        Ok(())
    }
}

/// Where programs from several folders have one name, names each from the folder that holds them all.
fn separate_namesakes(programs: &mut [FoundProgram]) {
    let mut namesakes: HashMap<String, Vec<&mut FoundProgram>> = HashMap::new();
    for program in programs.iter_mut().filter(|program| program.listing.is_none()) {
        namesakes.entry(program.name.clone()).or_default().push(program);
    }
    for programs in namesakes.into_values().filter(|programs| programs.len() > 1) {
        let wholes: Vec<_> = programs.iter().map(|program| files::absolute(&program.files.files[0])).collect();
        let common = files::common_folder(&wholes);
        if wholes.iter().all(|whole| whole.parent() == Some(common)) {
            continue;
        }
        for (program, whole) in programs.into_iter().zip(&wholes) {
            program.folder = folders_of(whole.strip_prefix(common).unwrap_or(whole));
            program.name = program.folder.clone() + &program.files.name();
        }
    }
}

/// `a/b/` for `a/b/c.vert`.
fn folders_of(path: &Path) -> String {
    path.parent().into_iter().flatten().map(|name| format!("{}/", name.to_string_lossy())).collect()
}

/// `./a.vert` and `a.vert` are one file.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != Component::CurDir).collect()
}
