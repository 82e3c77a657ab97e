//! Finds the inputs and constants that each value of a module may be a copy of, through variables and calls.
//!
//! It takes no notice of order, nor of array indices.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, GlslStd450Op, Op, StorageClass};

use super::Input;
use crate::emitter::reflection::{Binding, Set};

/// How often the code is walked, and so how many calls or backward steps a value is followed through.
const ROUNDS: usize = 4;
/// The most origins of one value.
const MAX_ORIGINS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Input(Input),
    PixelPosition,
    /// An offset or a distance from that.
    Pixels,
    /// The bits of an `f64`.
    Number(u64),
}

impl Origin {
    pub fn is_in_pixels(&self) -> bool {
        matches!(self, Self::PixelPosition | Self::Pixels)
    }
}

type Origins = BTreeSet<Origin>;

/// A variable or parameter, and the index of a member in each struct on the way into it.
type Place = (u32, Vec<u32>);

#[derive(Default)]
pub(super) struct Flow<'m> {
    definitions: HashMap<u32, &'m Instruction>,
    /// Those of a function are of what it returns.
    values: HashMap<u32, Origins>,
    /// The one that is being walked.
    function: u32,
    pointers: HashMap<u32, Place>,
    stored: BTreeMap<Place, Origins>,
    /// The default of each specialization constant, by its `constant_id`.
    pub defaults: BTreeMap<u32, f64>,
}

/// The id that an operand is; 0, which names nothing, if it is none.
pub(super) fn id_at(instruction: &Instruction, at: usize) -> u32 {
    instruction.operands.get(at).and_then(Operand::id_ref_any).unwrap_or(0)
}

/// Whether its operands and its result are all in one unit, as in a sum or a distance.
pub(super) fn keeps_unit(instruction: &Instruction) -> bool {
    use GlslStd450Op as Glsl;
    let function = match instruction.operands.get(1) {
        Some(Operand::LiteralExtInstInteger(number)) => Glsl::from_u32(*number),
        _ => None,
    };
    matches!(instruction.class.opcode, Op::FAdd | Op::FSub)
        || matches!(function, Some(Glsl::Length | Glsl::Distance | Glsl::FAbs | Glsl::NMin | Glsl::NMax))
        || matches!(function, Some(Glsl::FMin | Glsl::FMax))
}

fn literal(operand: &Operand) -> Option<u32> {
    if let Operand::LiteralBit32(value) = operand { Some(*value) } else { None }
}

fn add(to: &mut Origins, more: Origins) {
    let room = MAX_ORIGINS.saturating_sub(to.len());
    to.extend(more.into_iter().take(room));
}

/// The origins of a member of a struct that has these.
fn within(origins: &Origins, members: &[u32]) -> Origins {
    let member = |origin: &Origin| match origin {
        Origin::Input(Input::Member(block, route)) => Origin::Input(Input::Member(*block, [route, members].concat())),
        other => other.clone(),
    };
    origins.iter().map(member).collect()
}

impl<'m> Flow<'m> {
    pub fn new(module: &'m Module) -> Self {
        let definitions = module.all_inst_iter().filter_map(|it| Some((it.result_id?, it))).collect();
        let mut flow = Self { definitions, ..Self::default() };
        let decorations = module.annotations.iter().filter_map(|annotation| match &annotation.operands[..] {
            [Operand::IdRef(id), Operand::Decoration(decoration), value] => Some(((*id, *decoration), value)),
            _ => None,
        });
        let decorations: HashMap<_, _> = decorations.collect();
        for global in &module.types_global_values {
            flow.start(global, |decoration| decorations.get(&(global.result_id?, decoration)).copied());
        }
        let parameters: HashMap<u32, Vec<u32>> = (module.functions.iter())
            .filter_map(|it| Some((it.def_id()?, it.parameters.iter().filter_map(|it| it.result_id).collect())))
            .collect();
        for instruction in (0..ROUNDS).flat_map(|_| module.all_inst_iter()) {
            flow.follow(instruction, &parameters);
        }
        flow
    }

    pub fn origins(&self, id: u32) -> impl Iterator<Item = &Origin> {
        self.values.get(&id).into_iter().flatten()
    }

    /// The constants that a value may be.
    pub fn numbers(&self, id: u32) -> Vec<f64> {
        let number =
            |origin: &Origin| if let Origin::Number(bits) = origin { Some(f64::from_bits(*bits)) } else { None };
        self.origins(id).filter_map(number).filter(|number| number.is_finite()).collect()
    }

    pub fn is_constant(&self, id: u32) -> bool {
        self.definitions.get(&id).is_some_and(|definition| definition.class.opcode == Op::Constant)
    }

    /// Each index into an array in an access chain, with that array's length.
    pub fn array_indices(&self, chain: &Instruction) -> Vec<(u32, u32)> {
        let mut indices = Vec::new();
        for (ty, operand) in self.steps(chain) {
            let length = match ty.class.opcode {
                Op::TypeArray => self.numbers(id_at(ty, 1)).first().map(|length| *length as u32),
                Op::TypeRuntimeArray => Some(u32::MAX),
                _ => None,
            };
            indices.extend(operand.id_ref_any().zip(length));
        }
        indices
    }

    /// Notes what a global constant or variable holds.
    fn start<'d>(&mut self, global: &Instruction, decoration: impl Fn(Decoration) -> Option<&'d Operand>) {
        let Some(id) = global.result_id else { return };
        let number_of = |kind| decoration(kind).and_then(literal);
        if global.class.opcode == Op::Variable {
            let slot = number_of(Decoration::Binding)
                .map(|binding| (Set(number_of(Decoration::DescriptorSet).unwrap_or(0)), Binding(binding)));
            let is_pushed = global.operands.first() == Some(&Operand::StorageClass(StorageClass::PushConstant));
            if slot.is_some() || is_pushed {
                self.stored.insert((id, Vec::new()), [Origin::Input(Input::Member(slot, Vec::new()))].into());
            } else if decoration(Decoration::BuiltIn) == Some(&Operand::BuiltIn(BuiltIn::FragCoord)) {
                self.stored.insert((id, Vec::new()), [Origin::PixelPosition].into());
            }
        } else if let Some(number) = self.number(global) {
            let origins = self.values.entry(id).or_default();
            origins.insert(Origin::Number(number.to_bits()));
            if let Some(constant_id) = number_of(Decoration::SpecId) {
                origins.insert(Origin::Input(Input::Constant(constant_id)));
                self.defaults.insert(constant_id, number);
            }
        }
    }

    /// The value of a boolean or 32-bit constant.
    fn number(&self, constant: &Instruction) -> Option<f64> {
        match constant.class.opcode {
            Op::SpecConstantTrue => Some(1.0),
            Op::SpecConstantFalse => Some(0.0),
            Op::Constant | Op::SpecConstant => {
                let bits = literal(constant.operands.first()?)?;
                let is_float = self.definitions.get(&constant.result_type?)?.class.opcode == Op::TypeFloat;
                Some(if is_float { f32::from_bits(bits).into() } else { (bits as i32).into() })
            }
            _ => None,
        }
    }

    fn follow(&mut self, instruction: &Instruction, parameters: &HashMap<u32, Vec<u32>>) {
        let result = instruction.result_id.unwrap_or(0);
        let first = id_at(instruction, 0);
        let ids = instruction.operands.iter().filter_map(Operand::id_ref_any);
        let origins = match instruction.class.opcode {
            Op::Variable | Op::FunctionParameter => {
                self.pointers.insert(result, (result, Vec::new()));
                return;
            }
            Op::AccessChain | Op::InBoundsAccessChain => {
                let place = self.pointers.get(&first).cloned();
                let members = self.members(instruction);
                self.pointers.extend(place.map(|(variable, route)| (result, (variable, [route, members].concat()))));
                return;
            }
            Op::Store => {
                let value = self.origins(id_at(instruction, 1)).cloned().collect();
                if let Some(place) = self.pointers.get(&first) {
                    add(self.stored.entry(place.clone()).or_default(), value);
                }
                return;
            }
            Op::Function => return self.function = result,
            Op::ReturnValue => {
                let value = self.origins(first).cloned().collect();
                return add(self.values.entry(self.function).or_default(), value);
            }
            Op::FunctionCall => {
                let arguments = parameters.get(&first).into_iter().flatten().zip(ids.skip(1));
                arguments.for_each(|(parameter, argument)| self.pass(argument, *parameter));
                self.origins(first).filter(|origin| !matches!(origin, Origin::Number(_))).cloned().collect()
            }
            Op::Load => self.load(first),
            Op::CompositeExtract => within(&self.origins(first).cloned().collect(), &self.members(instruction)),
            Op::CopyObject | Op::CopyLogical | Op::Bitcast | Op::SNegate | Op::VectorShuffle | Op::Phi => self.all(ids),
            Op::ConvertFToS | Op::ConvertFToU | Op::ConvertSToF | Op::ConvertUToF | Op::SConvert | Op::UConvert => {
                self.all(ids)
            }
            Op::CompositeConstruct | Op::MatrixTimesMatrix | Op::SpecConstantOp => {
                self.all(ids).into_iter().filter(|origin| !matches!(origin, Origin::Number(_))).collect()
            }
            op if keeps_unit(instruction) => {
                let ids = ids.skip(usize::from(op == Op::ExtInst));
                let is_in_pixels = self.all(ids).iter().any(Origin::is_in_pixels);
                is_in_pixels.then_some(Origin::Pixels).into_iter().collect()
            }
            _ => return,
        };
        add(self.values.entry(result).or_default(), origins);
    }

    fn all(&self, ids: impl Iterator<Item = u32>) -> Origins {
        ids.flat_map(|id| self.origins(id)).cloned().collect()
    }

    fn load(&self, pointer: u32) -> Origins {
        let Some((variable, route)) = self.pointers.get(&pointer) else { return Origins::new() };
        let through =
            |length: usize| Some(within(self.stored.get(&(*variable, route[..length].into()))?, &route[length..]));
        (0..=route.len()).filter_map(through).flatten().collect()
    }

    fn pass(&mut self, argument: u32, parameter: u32) {
        let value = self.origins(argument).cloned().collect();
        add(self.values.entry(parameter).or_default(), value);
        let Some((variable, _)) = self.pointers.get(&argument) else { return };
        let own = self.stored.range((*variable, Vec::new())..).take_while(|((other, _), _)| other == variable);
        for (route, origins) in Vec::from_iter(own.map(|((_, route), origins)| (route.clone(), origins.clone()))) {
            add(self.stored.entry((parameter, route)).or_default(), origins);
        }
    }

    /// The members of structs that an access chain or an extraction picks.
    fn members(&self, instruction: &Instruction) -> Vec<u32> {
        let of_structs = self.steps(instruction).into_iter().filter(|(ty, _)| ty.class.opcode == Op::TypeStruct);
        of_structs.filter_map(|(_, operand)| self.index(operand)).collect()
    }

    fn index(&self, operand: &Operand) -> Option<u32> {
        literal(operand).or_else(|| literal(self.definitions.get(&operand.id_ref_any()?)?.operands.first()?))
    }

    /// Each index of an access chain or an extraction, with the type that it goes into.
    fn steps<'i>(&self, instruction: &'i Instruction) -> Vec<(&'m Instruction, &'i Operand)> {
        let definition = |id: u32| self.definitions.get(&id).copied();
        let mut ty = definition(id_at(instruction, 0)).and_then(|base| definition(base.result_type?));
        if let Some(pointer) = ty.filter(|ty| ty.class.opcode == Op::TypePointer) {
            ty = definition(id_at(pointer, 1));
        }
        let mut steps = Vec::new();
        for operand in instruction.operands.iter().skip(1) {
            let Some(outer) = ty else { break };
            steps.push((outer, operand));
            let part = if outer.class.opcode == Op::TypeStruct { self.index(operand) } else { Some(0) };
            ty = part.and_then(|part| definition(id_at(outer, part as usize)));
        }
        steps
    }
}
