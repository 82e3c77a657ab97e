//! Finds the loops of a fragment stage that neighbouring pixels may leave at different times, with no bound.
//!
//! Reads structured code, whose blocks stand between their header and its merge block.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rspirv::spirv::{Op, StorageClass};

use crate::target::editor::{Editor, Inst};

/// A selection or a loop.
struct Construct {
    /// From its merge instruction to its merge block.
    range: Range<usize>,
    merge: u32,
    is_loop: bool,
}

struct Analysis<'a> {
    editor: &'a Editor,
    constructs: Vec<Construct>,
    /// The place in the code of each result.
    places: HashMap<u32, usize>,
    /// The values, variables and functions that may differ from pixel to pixel.
    varying: HashSet<u32>,
}

/// Their places in the code.
pub(super) fn unbounded_divergent_loops(editor: &Editor) -> Vec<Range<usize>> {
    let results = editor.code.iter().enumerate().filter_map(|(at, inst)| Some((inst.view().shape().result?, at)));
    let places: HashMap<u32, usize> = results.collect();
    let construct = |(at, inst): (usize, &Inst)| {
        let merge = matches!(inst.op, Op::SelectionMerge | Op::LoopMerge).then(|| inst.get(0))?;
        Some(Construct { range: at..at.max(*places.get(&merge)?), merge, is_loop: inst.op == Op::LoopMerge })
    };
    let constructs = editor.code.iter().enumerate().filter_map(construct).collect();
    let varying = editor.globals(&[StorageClass::Input]).iter().map(|input| input.id).collect();
    let mut analysis = Analysis { editor, constructs, places, varying };
    while analysis.spread() {}
    let is_wanted = |each: &&Construct| each.is_loop && analysis.diverges(each) && !analysis.is_counted(each);
    analysis.constructs.iter().filter(is_wanted).map(|each| each.range.clone()).collect()
}

impl Analysis<'_> {
    fn definition(&self, id: u32) -> Option<&Inst> {
        self.places.get(&id).map(|&at| &self.editor.code[at])
    }

    /// The variable or parameter that a pointer leads into.
    fn root(&self, pointer: u32) -> u32 {
        let base = |&id: &u32| self.definition(id).filter(|inst| inst.is_access_chain()).map(|chain| chain.get(2));
        std::iter::successors(Some(pointer), base).take(self.places.len() + 1).last().unwrap_or(pointer)
    }

    fn branches_apart(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::BranchConditional | Op::Switch) && self.varying.contains(&inst.get(0))
    }

    /// The selections that pixels may take different ways through.
    fn divergent_selections(&self) -> impl Iterator<Item = &Construct> {
        let branch = |each: &Construct| self.editor.code.get(each.range.start + 1);
        self.constructs
            .iter()
            .filter(move |each| !each.is_loop && branch(each).is_some_and(|it| self.branches_apart(it)))
    }

    fn diverges(&self, repeated: &Construct) -> bool {
        let code = &self.editor.code;
        let leaves = |inst: &Inst| match inst.op {
            Op::Branch | Op::BranchConditional => inst.words.contains(&repeated.merge),
            op => matches!(op, Op::Return | Op::ReturnValue),
        };
        let mut inner = self.divergent_selections().filter(|each| repeated.range.contains(&each.range.start));
        code[repeated.range.clone()].iter().any(|inst| leaves(inst) && self.branches_apart(inst))
            || inner.any(|selection| code[selection.range.clone()].iter().any(leaves))
    }

    /// Whether a variable of its own runs from a constant to a constant by constant steps.
    fn is_counted(&self, repeated: &Construct) -> bool {
        let (before, body) = self.editor.code[..repeated.range.end].split_at(repeated.range.start);
        let is_constant = |id| self.editor.constant(id).is_some();
        let with_constant = |id| {
            let operation = self.definition(id).filter(|inst| inst.words.len() == 4 && is_constant(inst.get(3)))?;
            self.definition(operation.get(2)).filter(|load| load.op == Op::Load).map(|load| load.get(2))
        };
        let test = body.iter().find(|inst| inst.op == Op::BranchConditional && inst.words.contains(&repeated.merge));
        test.and_then(|test| with_constant(test.get(0))).is_some_and(|counter| {
            let is_store = |inst: &&Inst| inst.op == Op::Store && inst.get(0) == counter;
            !self.varying.contains(&counter)
                && before.iter().rfind(is_store).is_some_and(|first| is_constant(first.get(1)))
                && body.iter().filter(is_store).all(|step| with_constant(step.get(1)) == Some(counter))
        })
    }

    /// Marks what depends on what is marked, and says whether there was any.
    fn spread(&mut self) -> bool {
        let code = &self.editor.code;
        let mut is_conditional = vec![false; code.len()];
        self.divergent_selections().for_each(|each| is_conditional[each.range.clone()].fill(true));
        let mut found = Vec::new();
        let mut function = 0;
        let known = self.varying.len();
        for (at, inst) in code.iter().enumerate() {
            let shape = inst.view().shape();
            let varies = shape.ids.iter().any(|id| self.varying.contains(id));
            match inst.op {
                Op::Function => function = inst.get(1),
                // The counter of a loop within a selection is the same for all pixels that are there.
                Op::Store if varies || is_conditional[at] && !self.is_loop_counter(inst.get(0)) => {
                    found.push(self.root(inst.get(0)));
                }
                Op::ReturnValue if varies || is_conditional[at] => found.push(function),
                Op::FunctionCall => {
                    let start = self.places.get(&inst.get(2)).map_or(code.len(), |at| at + 1);
                    let parameters = code[start..].iter().take_while(|inst| inst.op == Op::FunctionParameter);
                    for (parameter, &argument) in parameters.zip(inst.words.iter().skip(3)) {
                        let pair = [parameter.get(1), self.root(argument)];
                        found.extend(pair.iter().filter(|_| pair.iter().any(|id| self.varying.contains(id))));
                    }
                }
                _ => {}
            }
            found.extend(shape.result.filter(|_| varies));
            self.varying.extend(found.drain(..));
        }
        self.varying.len() > known
    }

    /// Whether a variable is first set just before a loop's header, as a `for` declares it.
    fn is_loop_counter(&self, variable: u32) -> bool {
        let code = &self.editor.code;
        let first = code.iter().position(|inst| inst.op == Op::Store && inst.get(0) == variable);
        first.and_then(|at| code.get(at + 3)).is_some_and(|inst| inst.op == Op::LoopMerge)
    }
}
