//! Steps through the pictures that the last run saved, for the user to accept or reject. Draws nothing anew.

use std::path::Path;

use super::{accept_shown, decide, show};
use crate::cli::session::ExecutionFlags;
use crate::cli::{Exit, Stop, print};
use crate::files;
use crate::formats::CAPTURE_EXTENSION;
use crate::project::Flags;
use crate::project::Project;
use crate::report::{RESULTS_FILE, json};
use crate::runner::cases::split_parameters;
use crate::runner::saved::SavedFolder;
use crate::runner::{Case, CaseResult, Standing, discover};
use crate::window::{Director, Display, Shot, View};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Open,
    Accepted,
    Rejected,
}

struct Review<'a> {
    flags: Flags,
    out: &'a Path,
    failures: Vec<(CaseResult, Decision)>,
    at: usize,
}

pub(super) fn run(display: Display, out: &Path, execution: &ExecutionFlags) -> Result<Exit, Stop> {
    if !out.join(RESULTS_FILE).exists() {
        let advice = "start with `shaderproof run`, or name a scene";
        return Err(Exit::NothingChecked.because(format!("{} has no results: {advice}", out.display())));
    }
    // A case whose pictures have been accepted since has nothing left to decide.
    let is_open = |case: &CaseResult| {
        let was_acceptable = case.accept.is_some()
            && (case.program.is_some()
                || files::has_extension(split_parameters(&case.name).0.as_ref(), &["toml", CAPTURE_EXTENSION]));
        case.standing() == Standing::Failed
            && !(was_acceptable && SavedFolder::open(out, case.saved_name()).record.render.is_none())
    };
    let failures: Vec<_> =
        json::read(out)?.cases.into_iter().filter(is_open).map(|case| (case, Decision::Open)).collect();
    if failures.is_empty() {
        return Err(Exit::NothingChecked.because("the last run left no failure to look at"));
    }
    let mut review = Review { flags: execution.shaders.flags(), out, failures, at: 0 };
    let mut view = View::default();
    view.keys = "a accept  r reject  n/p case";
    review.go_to(0, &mut view);
    show(display, &mut view, &mut review, execution)?;
    let [accepted, rejected, open] = [Decision::Accepted, Decision::Rejected, Decision::Open]
        .map(|wanted| review.failures.iter().filter(|(_, decision)| *decision == wanted).count());
    print(format!("{accepted} accepted, {rejected} rejected, {open} undecided\n"))?;
    Ok(if rejected + open == 0 { Exit::Passed } else { Exit::Failed })
}

impl Review<'_> {
    fn go_to(&mut self, at: usize, view: &mut View) {
        self.at = at;
        view.update(Shot::read(&self.failures[at].0, self.out));
        view.progress = format!("case {} of {}", at + 1, self.failures.len());
    }

    /// Shows the nearest undecided case after this one, or before it, going round. Says whether there is one.
    fn step(&mut self, forward: bool, view: &mut View) -> bool {
        let count = self.failures.len();
        let mut others = (1..=count).map(|steps| (self.at + if forward { steps } else { count - steps }) % count);
        let next = others.find(|&at| self.failures[at].1 == Decision::Open);
        next.map(|at| self.go_to(at, view)).is_some()
    }

    /// The scene on show. The run may have been started in another folder, or on another machine.
    fn scene(&self) -> Option<Case> {
        let result = &self.failures[self.at].0;
        if result.program.is_some() {
            return Some(Case::of_program(&result.name));
        }
        let projects = [Path::new(""), self.out].into_iter().filter_map(Project::find);
        let paths = projects.map(|project| project.root.join(&result.name)).chain(result.argument());
        paths.filter_map(|path| discover(&[path], &self.flags).ok()?.pop()).find(|case| case.goldens.is_some())
    }

    /// Marks the saved pictures, so that a later `bless` refuses them.
    fn reject(&self, view: &mut View) -> bool {
        let result = &self.failures[self.at].0;
        let marked = view.render().map_or(Ok(()), |shown| decide(result.saved_name(), self.out, shown, true));
        match &marked {
            Ok(()) => drop(print(format!("rejected {}\n", result.name))),
            Err(error) => view.notice = error.message.clone(),
        }
        marked.is_ok()
    }

    fn accept(&self, view: &mut View) -> bool {
        let Some(case) = self.scene() else {
            view.notice = match &self.failures[self.at].0.accept {
                Some(command) => format!("there is no scene here; to accept: {command}"),
                None => "only a scene has goldens".into(),
            };
            return false;
        };
        accept_shown(&case, self.out, &self.flags, view)
    }
}

impl Director for Review<'_> {
    fn press(&mut self, key: char, view: &mut View) -> bool {
        self.failures[self.at].1 = match key {
            'a' if self.accept(view) => Decision::Accepted,
            'r' if self.reject(view) => Decision::Rejected,
            'n' | 'p' => return self.step(key == 'n', view),
            _ => return true,
        };
        self.step(true, view)
    }
}
