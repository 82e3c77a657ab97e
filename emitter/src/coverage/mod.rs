//! Instruments a program, so that running it shows which of the user's lines and branches ran, or which of its
//! indices left their range.
//!
//! It has lines only if it was compiled with [`Options::user_lines`](crate::Options::user_lines).

mod functions;
mod indices;
mod probes;
mod recorder;

use std::path::PathBuf;

pub use functions::{Function, functions};
pub use indices::{BoundElements, Index};
use rspirv::spirv::Op;

use self::recorder::Recorder;
use crate::reflection::{Binding, Set, Stage};
use crate::spirv::{self, Editor};
use crate::{Diagnostic, Module, Program};

/// A line, or one way out of a decision on it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// The user's file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: u32,
    /// `None` for the line itself.
    pub branch: Option<Branch>,
}

/// One way out of an `if`, a loop's test, a `switch` or an operator that skips an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Branch {
    /// Tells the decisions of one line apart.
    pub decision: u32,
    /// 0 for true and 1 for false. A `switch` has its cases in order, and then the default.
    pub arm: u32,
}

/// A program that sets bits in a storage buffer as it runs, and does all else as before.
#[derive(Clone, Debug)]
pub struct Instrumented<S = Site> {
    /// Its reflection has the buffer, if any stage records.
    pub program: Program,
    /// The 32-bit words in the buffer, which must start as zeros.
    pub words: u32,
    /// Each site with a bit that shows that it was met, or with `None` in a stage that does not record.
    /// A site may be listed several times.
    pub sites: Vec<(S, Option<u32>)>,
    /// The stages that have code and no site.
    pub without_sites: Vec<Stage>,
}

/// Records lines and branches. The buffer goes at this binding of set 0, in each stage for which `records` holds.
pub fn instrument(
    program: &Program,
    binding: Binding,
    records: impl Fn(Stage) -> bool,
) -> Result<Instrumented, Diagnostic> {
    with_marks(program, binding, records, probes::insert)
}

/// Records each index that leaves an array in a block, or picks a descriptor that is not `bound`.
///
/// The program goes on with an element that is there.
pub fn guard_indices(
    program: &Program,
    binding: Binding,
    records: impl Fn(Stage) -> bool,
    bound: &BoundElements,
) -> Result<Instrumented<Index>, Diagnostic> {
    with_marks(program, binding, records, |editor, recorder| indices::guard(editor, recorder, bound))
}

fn with_marks<S>(
    program: &Program,
    binding: Binding,
    records: impl Fn(Stage) -> bool,
    insert: impl Fn(&mut Editor, &mut Recorder) -> Vec<(S, u32)>,
) -> Result<Instrumented<S>, Diagnostic> {
    let mut instrumented =
        Instrumented { program: program.clone(), words: 0, sites: Vec::new(), without_sites: Vec::new() };
    for (at, module) in program.modules.iter().enumerate() {
        let mut editor = Editor::load(&module.spirv, module.stage, &module.entry_point)?;
        let has_statements = editor.code.iter().any(|inst| inst.op == Op::Store);
        let mut recorder = Recorder::new(&mut editor, instrumented.words);
        let sites = insert(&mut editor, &mut recorder);
        if sites.is_empty() && has_statements {
            instrumented.without_sites.push(module.stage);
        }
        let is_recorded = records(module.stage) && !sites.is_empty();
        instrumented.sites.extend(sites.into_iter().map(|(site, bit)| (site, is_recorded.then_some(bit))));
        if is_recorded {
            instrumented.words = recorder.finish(&mut editor, binding);
            replace_module(&mut instrumented.program, at, editor.finish(), binding)?;
        }
    }
    Ok(instrumented)
}

fn replace_module(program: &mut Program, at: usize, words: Vec<u32>, binding: Binding) -> Result<(), Diagnostic> {
    let stage = program.modules[at].stage;
    let read = spirv::read(&words, stage, "main")?;
    let resources = &mut program.reflection.resources;
    resources
        .extend(read.resources.into_iter().filter(|resource| (resource.set, resource.binding) == (Set(0), binding)));
    resources.sort_by_key(|resource| (resource.set, resource.binding));
    program.reflection.stages[at].entry_point = "main".into();
    program.modules[at] = Module { stage, entry_point: "main".into(), spirv: words, glsl: None, needs: read.needs };
    Ok(())
}
