//! One pass over a module that gathers definitions, names, decorations and constants by id.

use std::collections::HashMap;
use std::ops::Range;

use rspirv::spirv::{Capability, Decoration, ExecutionModel, Op, StorageClass};

use super::{Instruction, instructions, malformed};
use crate::reflection::Stage;
use crate::{Diagnostic, ErrorKind, SpirvVersion};

/// The most resources, inputs, outputs and specialization constants in a module.
pub const MAX_VARIABLES: usize = 10_000;

/// The most decoration groups that one id or member is in.
pub const MAX_GROUPS: usize = 32;

/// An id, or a member of the struct type with that id.
type Decorated = (u32, Option<u32>);

pub(super) struct EntryPoint<'a> {
    /// `None` for an OpenCL kernel.
    pub stage: Option<Stage>,
    pub function: u32,
    pub name: String,
    pub interface: &'a [u32],
}

/// A variable outside all functions.
#[derive(Clone, Copy)]
pub(super) struct Global {
    pub id: u32,
    pub class: StorageClass,
    /// The type that it points to.
    pub ty: u32,
}

pub(super) struct Index<'a> {
    pub version: SpirvVersion,
    pub instructions: Vec<Instruction<'a>>,
    pub entry_points: Vec<EntryPoint<'a>>,
    pub globals: Vec<Global>,
    /// The instructions of each function.
    pub functions: HashMap<u32, Range<usize>>,
    definitions: HashMap<u32, Instruction<'a>>,
    names: HashMap<Decorated, String>,
    /// The first operand of each decoration, or 0.
    decorations: HashMap<(Decorated, u32), u32>,
    groups: HashMap<Decorated, Vec<u32>>,
    /// Integer and boolean constants; specialization constants have their default.
    integers: HashMap<u32, i64>,
}

impl<'a> Index<'a> {
    pub fn new(words: &'a [u32]) -> Result<Self, Diagnostic> {
        let all = instructions(words)?;
        let [0, minor @ 0..=6, 1, 0] = words[1].to_le_bytes() else {
            return Err(malformed(format_args!("its version word, {:#010x}, is not SPIR-V 1.0 to 1.6", words[1])));
        };
        let mut index = Self {
            version: SpirvVersion { minor },
            instructions: Vec::new(),
            entry_points: Vec::new(),
            globals: Vec::new(),
            functions: HashMap::new(),
            definitions: HashMap::new(),
            names: HashMap::new(),
            decorations: HashMap::new(),
            groups: HashMap::new(),
            integers: HashMap::new(),
        };
        let mut open_function = None;
        for (at, instruction) in all.iter().enumerate() {
            match (instruction.op(), open_function) {
                (Op::Function, None) => open_function = Some((instruction.word(1)?, at)),
                (Op::FunctionEnd, Some((id, start))) => {
                    index.functions.insert(id, start..at);
                    open_function = None;
                }
                (_, None) => index.declare(*instruction)?,
                (_, Some(_)) => {}
            }
        }
        let has_memory_model = all.iter().any(|instruction| instruction.op() == Op::MemoryModel);
        if open_function.is_some()
            || !has_memory_model
            || index.entry_points.is_empty()
            || index.entry_points.iter().any(|entry| !index.functions.contains_key(&entry.function))
        {
            return Err(Diagnostic::new("the SPIR-V is truncated or incomplete")
                .help("a module needs a memory model, an entry point, and that entry point's whole function"));
        }
        let interface = index
            .globals
            .iter()
            .filter(|global| !matches!(global.class, StorageClass::Private | StorageClass::Workgroup));
        let constants = index.decorations.keys().filter(|(_, decoration)| *decoration == Decoration::SpecId as u32);
        if interface.count() + constants.count() > MAX_VARIABLES {
            return Err(Diagnostic::new(format!("the SPIR-V has more variables than the limit of {MAX_VARIABLES}"))
                .of_kind(ErrorKind::Limit));
        }
        index.instructions = all;
        Ok(index)
    }

    fn declare(&mut self, instruction: Instruction<'a>) -> Result<(), Diagnostic> {
        let word = |at| instruction.word(at);
        match instruction.op() {
            Op::EntryPoint => {
                let (name, interface) = instruction.string(2);
                self.entry_points.push(EntryPoint { stage: stage_of(word(0)?), function: word(1)?, name, interface });
            }
            Op::Name => _ = self.names.insert((word(0)?, None), instruction.string(1).0),
            Op::MemberName => _ = self.names.insert((word(0)?, Some(word(1)?)), instruction.string(2).0),
            Op::Decorate => _ = self.decorations.insert(((word(0)?, None), word(1)?), word(2).unwrap_or(0)),
            Op::MemberDecorate => {
                self.decorations.insert(((word(0)?, Some(word(1)?)), word(2)?), word(3).unwrap_or(0));
            }
            Op::GroupDecorate => {
                for &id in instruction.rest(1) {
                    self.join((id, None), word(0)?)?;
                }
            }
            Op::GroupMemberDecorate => {
                for &[id, member] in instruction.rest(1).as_chunks().0 {
                    self.join((id, Some(member)), word(0)?)?;
                }
            }
            Op::Variable => {
                let pointer = self.definition(word(0)?)?;
                let class = StorageClass::from_u32(word(2)?).filter(|_| pointer.op() == Op::TypePointer);
                let class = class.ok_or_else(|| malformed("a variable has no pointer type or storage class"))?;
                self.globals.push(Global { id: word(1)?, class, ty: pointer.word(2)? });
            }
            _ => {}
        }
        if let Some(id) = instruction.shape().result {
            if self.definitions.insert(id, instruction).is_some() {
                return Err(malformed(format_args!("id {id} is defined twice")));
            }
            if let Some(value) = self.evaluate(instruction) {
                self.integers.insert(id, value);
            }
        }
        Ok(())
    }

    fn join(&mut self, target: Decorated, group: u32) -> Result<(), Diagnostic> {
        let groups = self.groups.entry(target).or_default();
        groups.push(group);
        if groups.len() > MAX_GROUPS {
            return Err(Diagnostic::new(format!("an id is in more decoration groups than the limit of {MAX_GROUPS}"))
                .of_kind(ErrorKind::Limit));
        }
        Ok(())
    }

    /// Folds an integer constant. Its operands come earlier in the module, so they are folded already.
    fn evaluate(&self, constant: Instruction<'_>) -> Option<i64> {
        let ty = self.definitions.get(constant.operands.first()?)?;
        let (width, signed) = match (ty.op(), ty.operands) {
            (Op::TypeInt, &[_, width @ 1..=64, signed]) => (width, signed != 0),
            (Op::TypeBool, _) => (1, false),
            _ => return None,
        };
        let value = match (constant.op(), constant.rest(2)) {
            (Op::Constant | Op::SpecConstant, &[low]) => low.into(),
            (Op::Constant | Op::SpecConstant, &[low, high]) => i64::from(high) << 32 | i64::from(low),
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => 0,
            (Op::SpecConstantOp, [op, operands @ ..]) => self.fold(Op::from_u32(*op)?, operands)?,
            _ => return None,
        };
        let spare = 64 - width;
        Some(if signed { value << spare >> spare } else { ((value as u64) << spare >> spare) as i64 })
    }

    fn fold(&self, op: Op, operands: &[u32]) -> Option<i64> {
        if let (Op::CompositeExtract, [composite, path @ ..]) = (op, operands) {
            return self.integer(self.part(*composite, path)?);
        }
        let values: Vec<i64> = operands.iter().map(|&id| self.integer(id)).collect::<Option<_>>()?;
        Some(match (op, values.as_slice()) {
            (Op::SConvert | Op::UConvert, &[a]) => a,
            (Op::SNegate, &[a]) => a.wrapping_neg(),
            (Op::Not | Op::LogicalNot, &[a]) => !a,
            (Op::IAdd, &[a, b]) => a.wrapping_add(b),
            (Op::ISub, &[a, b]) => a.wrapping_sub(b),
            (Op::IMul, &[a, b]) => a.wrapping_mul(b),
            (Op::UDiv | Op::SDiv, &[a, b]) => a.checked_div(b)?,
            (Op::UMod | Op::SRem, &[a, b]) => a.checked_rem(b)?,
            (Op::SMod, &[a, b]) => a.checked_rem(b)?.wrapping_add(b).checked_rem(b)?,
            (Op::ShiftLeftLogical, &[a, b]) => a.wrapping_shl(b as u32),
            (Op::ShiftRightLogical | Op::ShiftRightArithmetic, &[a, b]) => a.wrapping_shr(b as u32),
            (Op::BitwiseAnd | Op::LogicalAnd, &[a, b]) => a & b,
            (Op::BitwiseOr | Op::LogicalOr, &[a, b]) => a | b,
            (Op::BitwiseXor, &[a, b]) => a ^ b,
            (Op::IEqual | Op::LogicalEqual, &[a, b]) => (a == b).into(),
            (Op::INotEqual | Op::LogicalNotEqual, &[a, b]) => (a != b).into(),
            (Op::ULessThan | Op::SLessThan, &[a, b]) => (a < b).into(),
            (Op::ULessThanEqual | Op::SLessThanEqual, &[a, b]) => (a <= b).into(),
            (Op::UGreaterThan | Op::SGreaterThan, &[a, b]) => (a > b).into(),
            (Op::UGreaterThanEqual | Op::SGreaterThanEqual, &[a, b]) => (a >= b).into(),
            (Op::Select, &[condition, a, b]) => [b, a][usize::from(condition != 0)],
            _ => return None,
        })
    }

    /// The constant that `path` leads to inside a composite one.
    pub fn part(&self, composite: u32, path: &[u32]) -> Option<u32> {
        path.iter().try_fold(composite, |composite, &at| {
            let composite = self.definitions.get(&composite)?;
            matches!(composite.op(), Op::ConstantComposite | Op::SpecConstantComposite)
                .then(|| composite.rest(2).get(at as usize).copied())?
        })
    }

    pub fn all(&self, ops: &'static [Op]) -> impl Iterator<Item = &Instruction<'a>> {
        self.instructions.iter().filter(|each| ops.iter().any(|&op| op as u32 == u32::from(each.opcode)))
    }

    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.all(&[Op::Capability]).filter_map(|each| Capability::from_u32(*each.operands.first()?))
    }

    pub fn extensions(&self) -> Vec<String> {
        self.all(&[Op::Extension]).map(|each| each.string(0).0).collect()
    }

    /// The instruction outside all functions that defines an id.
    pub fn definition(&self, id: u32) -> Result<Instruction<'a>, Diagnostic> {
        self.definitions.get(&id).copied().ok_or_else(|| malformed(format_args!("id {id} is used but not defined")))
    }

    pub fn integer(&self, id: u32) -> Option<i64> {
        self.integers.get(&id).copied()
    }

    /// Empty if it has none.
    pub fn name(&self, id: u32, member: Option<u32>) -> String {
        self.names.get(&(id, member)).cloned().unwrap_or_default()
    }

    pub fn decoration(&self, id: u32, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        let groups = self.groups.get(&(id, member)).into_iter().flatten().map(|&group| (group, None));
        std::iter::once((id, member))
            .chain(groups)
            .find_map(|target| self.decorations.get(&(target, decoration as u32)).copied())
    }

    pub fn has(&self, id: u32, member: Option<u32>, decoration: Decoration) -> bool {
        self.decoration(id, member, decoration).is_some()
    }
}

/// The execution model of a stage's entry point.
pub fn execution_model(stage: Stage) -> ExecutionModel {
    match stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::TessellationControl => ExecutionModel::TessellationControl,
        Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Task => ExecutionModel::TaskEXT,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::RayGeneration => ExecutionModel::RayGenerationKHR,
        Stage::Intersection => ExecutionModel::IntersectionKHR,
        Stage::AnyHit => ExecutionModel::AnyHitKHR,
        Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
        Stage::Miss => ExecutionModel::MissKHR,
        Stage::Callable => ExecutionModel::CallableKHR,
    }
}

fn stage_of(model: u32) -> Option<Stage> {
    match ExecutionModel::from_u32(model)? {
        ExecutionModel::TaskNV => Some(Stage::Task),
        ExecutionModel::MeshNV => Some(Stage::Mesh),
        model => Stage::ALL.into_iter().find(|&stage| execution_model(stage) == model),
    }
}
