//! Estimates the work of one invocation. A search sizes itself by this and not by a clock, so that it ends alike each time.

use std::collections::HashMap;

use rspirv::dr::{Block, Function, Module};
use rspirv::spirv::Op;

use super::flow::{Flow, id_at};
use super::is_comparison;

/// The turns of a loop whose bound is not a constant.
const UNKNOWN_TURNS: f64 = 8.0;
/// Calls deeper than this are not counted.
const MAX_CALL_DEPTH: usize = 12;

pub(super) fn of_module(module: &Module, flow: &Flow) -> f64 {
    let mut costs: HashMap<u32, f64> = HashMap::new();
    for function in (0..MAX_CALL_DEPTH).flat_map(|_| &module.functions) {
        costs.insert(function.def_id().unwrap_or(0), of_function(function, flow, &costs));
    }
    costs.into_values().fold(0.0, f64::max)
}

fn of_function(function: &Function, flow: &Flow, costs: &HashMap<u32, f64>) -> f64 {
    let mut cost = 0.0;
    // The merge block and the turns of each loop that is open.
    let mut loops: Vec<(u32, f64)> = Vec::new();
    for (at, block) in function.blocks.iter().enumerate() {
        loops.retain(|(merge, _)| Some(*merge) != block.label_id());
        let times: f64 = loops.iter().map(|(_, turns)| turns).product();
        for instruction in &block.instructions {
            cost += times
                * match instruction.class.opcode {
                    Op::LoopMerge => {
                        let turns = turns(&function.blocks[at..], id_at(instruction, 1), flow);
                        loops.push((id_at(instruction, 0), turns.unwrap_or(UNKNOWN_TURNS)));
                        1.0
                    }
                    Op::FunctionCall => costs.get(&id_at(instruction, 0)).copied().unwrap_or(0.0),
                    Op::Load | Op::Store | Op::Variable | Op::AccessChain | Op::Line => 0.0,
                    Op::SampledImage | Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod | Op::ImageFetch => 40.0,
                    Op::ExtInst => 8.0,
                    _ => 1.0,
                };
        }
    }
    cost
}

/// How often the loop that `blocks` start with turns, if it counts by a constant to a constant.
fn turns(blocks: &[Block], continuing: u32, flow: &Flow) -> Option<f64> {
    let test = blocks.iter().take(2).flat_map(|block| &block.instructions).find(|it| is_comparison(it.class.opcode))?;
    let start = flow.numbers(id_at(test, 0)).first().copied().unwrap_or(0.0);
    let end = *flow.numbers(id_at(test, 1)).first()?;
    let last = blocks.iter().find(|block| block.label_id() == Some(continuing))?;
    let step =
        last.instructions.iter().find(|it| matches!(it.class.opcode, Op::IAdd | Op::FAdd | Op::ISub | Op::FSub))?;
    let step = *flow.numbers(id_at(step, 1)).first().filter(|step| **step != 0.0)?;
    Some(((end - start) / step).abs().clamp(1.0, 65_536.0))
}
