//! Checks that a module hangs together: what SPIRV-Cross takes on trust, and crashes without.
//!
//! That is its operand counts, ids, blocks, loops, member indices and calls. It is not a validator: whether
//! operands have the right types, or constructs nest, is for `spirv-val` to say.

use std::collections::{HashMap, HashSet};

use rspirv::grammar::reflect::{is_block_terminator, is_branch};
use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::Op;

use super::{Instruction, instructions, malformed};
use crate::{Diagnostic, ErrorKind};

type Checked<T = ()> = Result<T, Diagnostic>;

/// The specification's universal limit. SPIRV-Cross allocates for every id below a module's bound.
const MAX_ID_BOUND: u32 = 0x3F_FFFF;

#[derive(Clone, Copy)]
struct Definition<'a> {
    instruction: Instruction<'a>,
    /// The function that it is in.
    function: Option<u32>,
}

struct Structure<'a> {
    definitions: HashMap<u32, Definition<'a>>,
    /// Pointer types that may be named before they are defined.
    announced: HashSet<u32>,
}

pub(crate) fn check_structure(words: &[u32]) -> Checked {
    let all = instructions(words)?;
    let bound = words[3];
    if bound > MAX_ID_BOUND {
        return Err(
            Diagnostic::new(format!("the SPIR-V has ids past the limit of {MAX_ID_BOUND}")).of_kind(ErrorKind::Limit)
        );
    }
    let announced = all.iter().filter(|each| each.op() == Op::TypeForwardPointer).map(|each| each.word(0));
    let mut structure = Structure { definitions: HashMap::new(), announced: announced.collect::<Checked<_>>()? };
    let placed = place(&all)?;
    for &definition in &placed {
        if let Some(id) = definition.instruction.shape().result
            && (!(1..bound).contains(&id) || structure.definitions.insert(id, definition).is_some())
        {
            return Err(fault(definition.instruction, "gives an id that is taken, or out of bounds"));
        }
    }
    for &definition in &placed {
        structure.check_ids(definition)?;
        structure.check_indices(definition.instruction)?;
    }
    structure.check_loops(&placed)?;
    check_calls(&placed)
}

fn fault(instruction: Instruction, what: &str) -> Diagnostic {
    malformed(format_args!("the Op{:?} at word {} {what}", instruction.op(), instruction.offset))
}

/// Finds each instruction's function, and requires that functions are made of whole blocks.
fn place<'a>(all: &[Instruction<'a>]) -> Checked<Vec<Definition<'a>>> {
    let mut function = None;
    let mut in_block = false;
    let mut has_block = false;
    let place = |&instruction: &Instruction<'a>| {
        let op = instruction.op();
        let around = function;
        let is_declaration = op.is_type() || op.is_constant() || op.is_annotation();
        let fits = match op {
            Op::Line | Op::NoLine => true,
            Op::Function => function.replace(instruction.word(1)?).is_none(),
            Op::FunctionParameter => function.is_some() && !has_block,
            Op::FunctionEnd => function.take().is_some() && !in_block && std::mem::take(&mut has_block),
            Op::Label => {
                has_block = true;
                function.is_some() && !std::mem::replace(&mut in_block, true)
            }
            _ if is_block_terminator(op) => std::mem::take(&mut in_block),
            _ => function.is_none() || (in_block && !is_declaration),
        };
        fits.then_some(Definition { instruction, function: around })
            .ok_or_else(|| fault(instruction, "is out of place"))
    };
    all.iter().map(place).collect()
}

impl<'a> Structure<'a> {
    fn definition(&self, id: u32) -> Option<Instruction<'a>> {
        self.definitions.get(&id).map(|definition| definition.instruction)
    }

    fn type_of(&self, value: u32) -> Option<Instruction<'a>> {
        self.definition(self.definition(value)?.shape().ty?)
    }

    /// Every id that an instruction names, other than its result.
    fn named_ids(&self, instruction: Instruction<'a>) -> Checked<Vec<u32>> {
        let mut ids = Vec::new();
        let mut at = 0;
        for operand in instruction.grammar() {
            let rest = instruction.rest(at);
            if operand.quantifier == OperandQuantifier::One {
                instruction.word(at)?;
            }
            let length = if operand.quantifier == OperandQuantifier::ZeroOrMore { rest.len() } else { 1 };
            match operand.kind {
                OperandKind::IdResultType
                | OperandKind::IdRef
                | OperandKind::IdScope
                | OperandKind::IdMemorySemantics
                | OperandKind::PairIdRefIdRef => ids.extend(rest.iter().take(length)),
                OperandKind::ImageOperands => ids.extend(rest.iter().skip(1)),
                OperandKind::LiteralSpecConstantOpInteger => {
                    let operation = Instruction { opcode: rest[0] as u16, ..instruction };
                    let named = operation.grammar().iter().filter(|operand| operand.kind == OperandKind::IdRef);
                    ids.extend(rest[1..].iter().take(named.count()));
                }
                OperandKind::PairLiteralIntegerIdRef => {
                    let is_wide = self.type_of(instruction.word(0)?).is_some_and(|ty| ty.rest(1).first() == Some(&64));
                    ids.extend(rest.chunks(2 + usize::from(is_wide)).filter_map(<[u32]>::last));
                }
                OperandKind::LiteralString => at += rest.len() - instruction.string(at).1.len().min(rest.len()),
                _ => {}
            }
            at += if operand.kind == OperandKind::LiteralString { 0 } else { length };
        }
        Ok(ids)
    }

    fn check_ids(&self, Definition { instruction, function }: Definition<'a>) -> Checked {
        let op = instruction.op();
        let shape = instruction.shape();
        let may_look_ahead = (shape.result.is_none() && function.is_none()) || matches!(op, Op::Phi | Op::ExtInst);
        for id in self.named_ids(instruction)? {
            let target = self.definitions.get(&id).ok_or_else(|| fault(instruction, "names an undefined id"))?;
            let is_visible = function.is_none() || target.function.is_none() || target.function == function;
            let is_due = target.instruction.offset < instruction.offset
                || may_look_ahead
                || (function.is_some() && matches!(target.instruction.op(), Op::Label | Op::Function))
                || (op.is_type() && self.announced.contains(&id));
            if !is_visible || !is_due {
                return Err(fault(instruction, "names an id that it cannot see"));
            }
        }
        if op == Op::TypeArray && !self.definition(instruction.word(2)?).is_some_and(|size| size.op().is_constant()) {
            return Err(fault(instruction, "has a length that is no constant"));
        }
        match shape.ty.and_then(|ty| self.definition(ty)) {
            Some(ty) if !ty.op().is_type() => Err(fault(instruction, "has a type that is not one")),
            _ => Ok(()),
        }
    }

    /// Requires that control goes back only to the header of a loop.
    fn check_loops(&self, placed: &[Definition<'a>]) -> Checked {
        let mut successors = HashMap::new();
        let mut headers = HashSet::new();
        let mut entries = HashMap::new();
        let mut block = 0;
        for &Definition { instruction, function } in placed {
            match instruction.op() {
                Op::Label => {
                    block = instruction.word(0)?;
                    entries.entry(function).or_insert(block);
                }
                Op::LoopMerge => _ = headers.insert(block),
                op if is_branch(op) => _ = successors.insert(block, self.named_ids(instruction)?),
                _ => {}
            }
        }
        // A depth-first walk, which uses the edges up as it goes.
        for entry in entries.into_values() {
            let mut path = vec![entry];
            let mut on_path = HashSet::from([entry]);
            while let Some(&block) = path.last() {
                match successors.get_mut(&block).and_then(Vec::pop) {
                    Some(next) if on_path.insert(next) => path.push(next),
                    Some(next) if headers.contains(&next) => {}
                    Some(next) => {
                        return Err(malformed(format_args!("block {next} is gone back to, and heads no loop")));
                    }
                    None => _ = (path.pop(), on_path.remove(&block)),
                }
            }
        }
        Ok(())
    }

    /// Requires that each struct member which an instruction names exists.
    fn check_indices(&self, instruction: Instruction<'a>) -> Checked {
        let constant = |&id: &u32| self.definition(id).filter(|it| it.op() == Op::Constant)?.word(2).ok();
        let literals = |words: &[u32]| words.iter().copied().map(Some).collect::<Vec<_>>();
        let (whole, path) = match (instruction.op(), instruction.operands) {
            (Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString, &[ty, member, ..]) => {
                (self.definition(ty), vec![Some(member)])
            }
            (Op::CompositeExtract, [_, _, whole, path @ ..]) | (Op::CompositeInsert, [_, _, _, whole, path @ ..]) => {
                (self.type_of(*whole), literals(path))
            }
            (Op::AccessChain | Op::InBoundsAccessChain, [_, _, base, path @ ..]) => {
                let pointer = self.type_of(*base).filter(|ty| ty.op() == Op::TypePointer);
                (pointer.and_then(|ty| self.definition(ty.word(2).ok()?)), path.iter().map(constant).collect())
            }
            _ => return Ok(()),
        };
        let part = whole.and_then(|whole| {
            path.into_iter().try_fold(whole, |ty, index| match ty.op() {
                Op::TypeStruct => self.definition(*ty.rest(1).get(index? as usize)?),
                _ => self.definition(ty.word(1).ok()?).filter(|_| !matches!(ty.op(), Op::TypeInt | Op::TypeFloat)),
            })
        });
        part.map(drop).ok_or_else(|| fault(instruction, "names a part that its type does not have"))
    }
}

/// Refuses recursion, by taking away the functions that nothing calls until none is left.
fn check_calls(placed: &[Definition]) -> Checked {
    let mut callees = HashMap::<u32, Vec<u32>>::new();
    let mut callers = HashMap::<u32, usize>::new();
    for Definition { instruction, function } in placed.iter().filter(|each| each.instruction.op() == Op::FunctionCall) {
        callees.entry(function.unwrap_or(0)).or_default().push(instruction.word(2)?);
        *callers.entry(instruction.word(2)?).or_default() += 1;
    }
    let mut uncalled: Vec<u32> = callees.keys().copied().filter(|function| !callers.contains_key(function)).collect();
    while let Some(function) = uncalled.pop() {
        for callee in callees.remove(&function).unwrap_or_default() {
            let count = callers.entry(callee).and_modify(|count| *count -= 1).or_default();
            uncalled.extend((*count == 0).then_some(callee));
        }
    }
    if callees.is_empty() { Ok(()) } else { Err(malformed("a function calls itself")) }
}
