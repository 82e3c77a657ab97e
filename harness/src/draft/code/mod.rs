//! What a program's code suggests about its inputs. These are hints: one that is wrong costs a search some renders.

mod cost;
mod flow;

use std::collections::BTreeMap;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{ImageOperands, Op};

use self::flow::{Flow, Origin, id_at, keeps_unit};
use crate::emitter::Program;
use crate::emitter::reflection::{Binding, Set};

/// An input whose value a scene can choose.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Input {
    /// A member of the block at a binding, or of the push constants, by its index in each struct on the way.
    Member(Option<(Set, Binding)>, Vec<u32>),
    /// A specialization constant.
    Constant(u32),
}

/// What the code does with one input.
#[derive(Clone, Debug, Default)]
pub(super) struct Hints {
    /// The constants that it is compared with.
    pub thresholds: Vec<f64>,
    /// Whether it picks the case of a `switch` that has no `default`. Any other value may leave results undefined.
    pub lacks_default: bool,
    /// The length of the shortest array that it indexes; `u32::MAX` if that is left to run time.
    pub indexes: Option<u32>,
    /// Whether a variable is tested for being less than it, as a loop's counter is.
    pub is_bound: bool,
    /// Whether the pixel's position is divided by it.
    pub is_resolution: bool,
    /// Whether it is added to or compared with the pixel's position, or a distance from that.
    pub is_in_pixels: bool,
    /// Whether it is a matrix that takes its vector on the left.
    pub is_transposed: bool,
    /// The default of a specialization constant.
    pub default: Option<f64>,
}

#[derive(Default)]
pub(super) struct Code {
    hints: BTreeMap<Input, Hints>,
    /// Whether any array outside a function is indexed by a variable.
    pub has_variable_index: bool,
    /// Whether a texture is read at a level, or with a bias, that is not a constant.
    pub has_variable_level: bool,
    /// About how many instructions an invocation of its dearest stage runs.
    pub cost: f64,
}

impl Code {
    pub fn read(program: &Program) -> Self {
        let mut code = Self::default();
        for module in program.modules.iter().flat_map(|module| rspirv::dr::load_words(&module.spirv)) {
            let flow = Flow::new(&module);
            for (id, default) in &flow.defaults {
                code.hints.entry(Input::Constant(*id)).or_default().default = Some(*default);
            }
            module.all_inst_iter().for_each(|instruction| code.note(&flow, instruction));
            for (merge, switch) in module.all_inst_iter().zip(module.all_inst_iter().skip(1)) {
                if switch.class.opcode == Op::Switch && id_at(switch, 1) == id_at(merge, 0) {
                    code.update(&flow, id_at(switch, 0), |hints| hints.lacks_default = true);
                }
            }
            code.cost = code.cost.max(cost::of_module(&module, &flow));
        }
        code
    }

    pub fn hints(&self, input: &Input) -> Hints {
        self.hints.get(input).cloned().unwrap_or_default()
    }

    fn update(&mut self, flow: &Flow, id: u32, change: impl Fn(&mut Hints)) {
        for origin in flow.origins(id) {
            if let Origin::Input(input) = origin {
                change(self.hints.entry(input.clone()).or_default());
            }
        }
    }

    fn compare(&mut self, flow: &Flow, id: u32, thresholds: &[f64]) {
        self.update(flow, id, |hints| {
            for threshold in thresholds {
                if !hints.thresholds.contains(threshold) {
                    hints.thresholds.push(*threshold);
                }
            }
        });
    }

    fn note(&mut self, flow: &Flow, instruction: &Instruction) {
        // What depends only on specialization constants is worked out among the declarations.
        let (op, first) = match instruction.operands.first() {
            Some(Operand::LiteralSpecConstantOpInteger(op)) => (*op, 1),
            _ => (instruction.class.opcode, 0),
        };
        let [left, right] = [first, first + 1].map(|at| id_at(instruction, at));
        let ids = || instruction.operands.iter().filter_map(Operand::id_ref_any);
        let has_pixels = || ids().flat_map(|id| flow.origins(id)).any(Origin::is_in_pixels);
        if (keeps_unit(instruction) || is_comparison(op)) && has_pixels() {
            ids().for_each(|id| self.update(flow, id, |hints| hints.is_in_pixels = true));
        }
        if let [_, _, Operand::ImageOperands(given), level, ..] = &instruction.operands[..] {
            let is_level = given.intersects(ImageOperands::BIAS | ImageOperands::LOD) && op != Op::ImageFetch;
            self.has_variable_level |= is_level && !level.id_ref_any().is_some_and(|id| flow.is_constant(id));
        }
        match op {
            Op::SLessThan | Op::ULessThan | Op::SLessThanEqual | Op::ULessThanEqual if !flow.is_constant(right) => {
                self.update(flow, right, |hints| hints.is_bound = true);
            }
            Op::SGreaterThanEqual | Op::UGreaterThanEqual if !flow.is_constant(right) => {
                self.update(flow, right, |hints| hints.is_bound = true);
            }
            op if op == Op::BitwiseAnd || is_comparison(op) => {
                self.compare(flow, left, &flow.numbers(right));
                self.compare(flow, right, &flow.numbers(left));
            }
            Op::Switch => {
                let cases = instruction.operands.iter().filter_map(|operand| match operand {
                    Operand::LiteralBit32(case) => Some(f64::from(*case as i32)),
                    _ => None,
                });
                self.compare(flow, left, &cases.collect::<Vec<_>>());
            }
            Op::FDiv if flow.origins(left).any(|origin| *origin == Origin::PixelPosition) => {
                self.update(flow, right, |hints| hints.is_resolution = true);
            }
            Op::VectorTimesMatrix => self.update(flow, right, |hints| hints.is_transposed = true),
            Op::AccessChain | Op::InBoundsAccessChain => {
                for (index, length) in flow.array_indices(instruction) {
                    self.has_variable_index |= !flow.is_constant(index);
                    self.update(flow, index, |hints| hints.indexes = Some(hints.indexes.unwrap_or(length).min(length)));
                }
            }
            _ => {}
        }
    }
}

fn is_comparison(op: Op) -> bool {
    (Op::IEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(op as u32))
}
