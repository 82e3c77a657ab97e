//! Writes the outputs of `compile`. It replaces only what shaderproof wrote, and never an input.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use super::emit::Output;
use super::{Args, Report, depfile};
use crate::emitter::Diagnostic;
use crate::{files, parallel};

pub(super) struct Writer<'a> {
    folder: &'a Path,
    /// Every file that the command read, and their real paths once those are needed.
    inputs: Vec<PathBuf>,
    real_inputs: OnceLock<HashSet<PathBuf>>,
    /// Whether a build tool judges the outputs by their times.
    is_in_build: bool,
}

/// One file to write.
struct Wanted<'a> {
    path: &'a Path,
    /// Its bytes before and after they are marked as shaderproof's.
    plain: &'a [u8],
    marked: &'a [u8],
    is_ours: &'a dyn Fn(&[u8]) -> bool,
    /// When the newest of its inputs changed, if it must be no older.
    not_before: Option<SystemTime>,
}

impl<'a> Writer<'a> {
    pub fn new(args: &'a Args, inputs: Vec<PathBuf>) -> Self {
        Self {
            folder: args.output.as_deref().unwrap_or(Path::new("")),
            inputs,
            real_inputs: OnceLock::new(),
            is_in_build: args.depfile.is_some() || depfile::is_under_make(),
        }
    }

    fn path_of(&self, output: &Output) -> PathBuf {
        self.folder.join(&output.name)
    }

    /// Writes the files of each report, and notes in it those that it cannot.
    pub fn write_all(&self, reports: &mut [Report], jobs: usize) -> Result<(), Diagnostic> {
        self.drop_clashes(reports);
        let errors = parallel::map(reports, jobs, |report| {
            let not_before = self.newest(&report.inputs);
            Vec::from_iter(report.outputs.iter().filter_map(|output| self.write_output(output, not_before).err()))
        })?;
        for (report, errors) in reports.iter_mut().zip(errors) {
            report.failed += usize::from(!errors.is_empty());
            errors.iter().for_each(|error| report.say(error));
        }
        Ok(())
    }

    /// Leaves each path to the first output that has it.
    fn drop_clashes(&self, reports: &mut [Report]) {
        let mut sources: HashMap<String, PathBuf> = HashMap::new();
        for report in reports {
            for output in std::mem::take(&mut report.outputs) {
                let Some(first) = sources.get(&output.name) else {
                    sources.insert(output.name.clone(), report.inputs[0].clone());
                    report.outputs.push(output);
                    continue;
                };
                let path = self.path_of(&output);
                let error = match report.outputs.iter().find(|earlier| earlier.name == output.name) {
                    Some(earlier) if earlier.bytes == output.bytes => continue,
                    Some(_) => Diagnostic::new(format!("two of its programs have the output {}", path.display()))
                        .help("give the batched twin a name that no variant has"),
                    None => {
                        Diagnostic::new(format!("its output {} is also that of {}", path.display(), first.display()))
                            .help("rename one, or give their common folder, whose layout -o then keeps")
                    }
                };
                report.fail(&error.about(&report.inputs[0]));
            }
        }
    }

    fn newest(&self, inputs: &[PathBuf]) -> Option<SystemTime> {
        inputs.iter().filter(|_| self.is_in_build).filter_map(|input| modified(input)).max()
    }

    fn write_output(&self, output: &Output, not_before: Option<SystemTime>) -> Result<(), Diagnostic> {
        self.write(&Wanted {
            path: &self.path_of(output),
            plain: &output.bytes,
            marked: &output.form.marked(&output.bytes),
            is_ours: &|old| output.form.is_marked(old),
            not_before,
        })
    }

    pub fn write_depfile(&self, path: &Path, reports: &[Report]) -> Result<(), Diagnostic> {
        let paths = |report: &Report| Vec::from_iter(report.outputs.iter().map(|output| self.path_of(output)));
        let outputs: Vec<_> = reports.iter().map(paths).collect();
        let rules = outputs.iter().zip(reports).map(|(outputs, report)| (&outputs[..], &report.inputs[..]));
        let text = depfile::render(path, rules)?;
        self.write(&Wanted {
            path,
            plain: text.as_bytes(),
            marked: text.as_bytes(),
            is_ours: &depfile::is_rendered,
            not_before: self.newest(&self.inputs),
        })
    }

    fn write(&self, wanted: &Wanted) -> Result<(), Diagnostic> {
        let path = wanted.path;
        if path.symlink_metadata().is_err() {
            return files::write(path, wanted.marked);
        }
        let foreign = || {
            Diagnostic::in_file(path, "shaderproof did not write this file, and will not replace it")
                .help("delete it, or send the output elsewhere with -o")
        };
        let old = path.is_file().then(|| fs::read(path).ok()).flatten().ok_or_else(foreign)?;
        let is_same = old == wanted.marked || old == wanted.plain;
        if self.is_input(path) {
            let error =
                Diagnostic::in_file(path, "an output would replace this input").help("send the output elsewhere");
            return if is_same { Ok(()) } else { Err(error) };
        }
        if old == wanted.marked {
            return keep_up_to_date(path, wanted.not_before).map_err(|error| files::cannot_write(path, &error));
        }
        if !(is_same || old.is_empty() || (wanted.is_ours)(&old)) {
            return Err(foreign());
        }
        files::write(path, wanted.marked)
    }

    fn is_input(&self, path: &Path) -> bool {
        let real_inputs = || self.inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        path.canonicalize().is_ok_and(|real| self.real_inputs.get_or_init(real_inputs).contains(&real))
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Make would otherwise build it again for ever, after an edit that changes none of its bytes.
fn keep_up_to_date(path: &Path, not_before: Option<SystemTime>) -> io::Result<()> {
    if modified(path) < not_before {
        File::options().write(true).open(path)?.set_modified(SystemTime::now())?;
    }
    Ok(())
}
