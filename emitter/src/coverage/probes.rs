//! Decides which instructions stand for a line or a branch, and puts a mark before them.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::Op;

use super::recorder::{Recorder, may_end_invocation};
use super::{Branch, Site};
use crate::spirv::{Editor, Inst};

/// A file's string, and a line of it.
type Line = (u32, u32);

struct Walk<'a> {
    editor: &'a mut Editor,
    recorder: &'a mut Recorder,
    /// The blocks where the ways through a selection or a loop meet again.
    joins: HashSet<u32>,
    types: HashMap<u32, u32>,
    /// What the last `OpLine` of this block says.
    line: Option<Line>,
    column: u32,
    /// The last line that was counted, and the same with its column if that was in this block.
    last_counted: Option<Line>,
    counted_here: Option<(Line, u32)>,
    /// A compiler may leave the first instructions of a join at the last line of one way into it.
    stale: Option<Line>,
    /// The bit of the instructions that run together with the next one.
    bit: Option<u32>,
    decisions: HashMap<Line, u32>,
    sites: Vec<(Line, Option<Branch>, u32)>,
}

/// Gives each site with a bit. The lines themselves leave the code.
pub(super) fn insert(editor: &mut Editor, recorder: &mut Recorder) -> Vec<(Site, u32)> {
    let code = std::mem::take(&mut editor.code);
    let merges = code.iter().filter(|inst| matches!(inst.op, Op::SelectionMerge | Op::LoopMerge));
    let mut walk = Walk {
        joins: merges.map(|merge| merge.get(0)).collect(),
        types: editor.types_with(&code),
        editor,
        recorder,
        line: None,
        column: 0,
        last_counted: None,
        counted_here: None,
        stale: None,
        bit: None,
        decisions: HashMap::new(),
        sites: Vec::new(),
    };
    code.into_iter().for_each(|inst| walk.step(inst));
    walk.sites.dedup();
    let files = walk.editor.files();
    let site = |((file, line), branch, bit)| Some((Site { file: files.get(&file)?.clone(), line, branch }, bit));
    walk.sites.into_iter().filter_map(site).collect()
}

impl Walk<'_> {
    fn step(&mut self, inst: Inst) {
        let op = inst.op;
        match op {
            Op::Line => {
                self.line = Some((inst.get(0), inst.get(1)));
                self.column = inst.get(2);
                return;
            }
            Op::NoLine => return self.line = None,
            Op::Label => {
                self.line = None;
                self.counted_here = None;
                self.bit = None;
                self.stale = self.last_counted.filter(|_| self.joins.contains(&inst.get(0)));
            }
            Op::BranchConditional | Op::Switch => {
                // Nothing may stand between a merge instruction and its branch.
                let merge = self.editor.code.pop_if(|last| matches!(last.op, Op::SelectionMerge | Op::LoopMerge));
                self.decide(&inst);
                self.editor.code.extend(merge);
            }
            // A loop's header has the line of its test, even where the body comes first.
            Op::Branch if self.editor.code.last().is_some_and(|last| last.op == Op::LoopMerge) => {}
            Op::Function | Op::FunctionParameter | Op::FunctionEnd => {}
            Op::Variable | Op::Phi | Op::Undef | Op::Unreachable => {}
            Op::SelectionMerge | Op::LoopMerge => {}
            Op::ExtInst if self.is_debug_info(&inst) => {}
            _ => self.count(),
        }
        if may_end_invocation(op) || op == Op::FunctionCall {
            self.bit = None;
        }
        self.recorder.keep(self.editor, inst);
    }

    fn is_debug_info(&self, inst: &Inst) -> bool {
        let mut imports =
            self.editor.preamble.iter().filter(|it| it.op == Op::ExtInstImport && it.get(0) == inst.get(2));
        imports.any(|import| import.view().string(1).0.contains("DebugInfo"))
    }

    /// Counts the current line as run once the next instruction is reached.
    fn count(&mut self) {
        let Some(line) = self.line.filter(|&line| Some(line) != self.stale) else { return };
        let bit = *self.bit.get_or_insert_with(|| self.recorder.mark(self.editor, None));
        self.sites.push((line, None, bit));
        self.stale = None;
        self.last_counted = Some(line);
        self.counted_here = Some((line, self.column));
    }

    fn decide(&mut self, branch: &Inst) {
        // DXC puts a branch at the statement that it guards, so the line is that of its condition.
        let Some((line, column)) = self.counted_here.or(self.line.zip(Some(self.column))) else { return };
        let is_constant =
            matches!(self.editor.declaration(branch.get(0)).op, Op::Constant | Op::ConstantTrue | Op::ConstantFalse);
        if is_constant || branch.words.len() < 3 {
            return;
        }
        if self.counted_here.is_none() {
            self.count();
        }
        // Copies of an inlined function share their columns. glslang gives none, and inlines nothing.
        let earlier = self.decisions.entry(line).or_default();
        let decision = if column > 0 { column } else { *earlier };
        *earlier += 1;
        for (arm, condition) in (0..).zip(self.arms(branch)) {
            let bit = self.recorder.mark(self.editor, Some(condition));
            self.sites.push((line, Some(Branch { decision, arm }), bit));
        }
    }

    /// Appends the condition under which each way out is taken.
    fn arms(&mut self, branch: &Inst) -> Vec<u32> {
        let boolean = self.editor.intern(Op::TypeBool, &[]);
        let mut arms = if branch.op == Op::Switch { self.cases(branch, boolean) } else { vec![branch.get(0)] };
        let any = arms.iter().copied().reduce(|a, b| self.editor.emit(Op::LogicalOr, boolean, &[a, b]));
        arms.extend(any.map(|any| self.editor.emit(Op::LogicalNot, boolean, &[any])));
        arms
    }

    /// Labels that share their statements are one case.
    fn cases(&mut self, switch: &Inst, boolean: u32) -> Vec<u32> {
        let selector = switch.get(0);
        let ty = self.types.get(&selector).copied().unwrap_or(0);
        let width = if self.editor.declaration(ty).get(1) == 64 { 2 } else { 1 };
        let mut cases: Vec<(u32, u32)> = Vec::new();
        for label in switch.words[2..].chunks_exact(width + 1).filter(|label| label[width] != switch.get(1)) {
            let value = self.editor.intern(Op::Constant, &[&[ty], &label[..width]].concat());
            let matches = self.editor.emit(Op::IEqual, boolean, &[selector, value]);
            match cases.iter_mut().find(|(target, _)| *target == label[width]) {
                Some((_, any)) => *any = self.editor.emit(Op::LogicalOr, boolean, &[*any, matches]),
                None => cases.push((label[width], matches)),
            }
        }
        cases.into_iter().map(|(_, condition)| condition).collect()
    }
}
