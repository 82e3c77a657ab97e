//! Makes a [`Draft`] from a program's types, names and code. Renders nothing.
//!
//! A name counts only by the words that shaders have in common, such as "view" and "time".

mod blocks;
mod buffers;
mod feeder;
mod geometry;
mod leaves;
mod matrices;
mod name;
mod numbers;
mod resources;
mod textures;

use std::collections::BTreeSet;

use self::blocks::Slot;
use self::feeder::Feeder;
use self::leaves::Leaf;
use self::matrices::Matrices;
use self::name::Name;
use self::numbers::Numbers;
use super::code::{Code, Hints};
use super::{Draft, Knob, Layout, Scope};
use crate::emitter::reflection::{PipelineKind, Reflection};
use crate::emitter::spirv::{self, BuiltIn, StageReflection};
use crate::emitter::{Diagnostic, ErrorKind, Program};

/// The second line of each shader that is written for a scene.
pub(crate) const GENERATED_MARK: &str = "// Written by `shaderproof init`.";

/// The most lines that set inputs in one scene.
const MAX_BINDS: usize = 4096;
/// The most instructions, by [`Code::cost`], of one render and of a whole search.
const RENDER_COST: f64 = 1.2e9;
const SEARCH_COST: f64 = 1.2e10;
/// Two draws show all that there is to see of a program with fewer instructions.
const SIMPLE_COST: f64 = 100.0;

/// A first idea of a scene.
pub(crate) struct Guess {
    pub draft: Draft,
    /// The name and text of each shader that must lie beside it.
    pub files: Vec<(String, String)>,
}

struct Guesser<'p> {
    program: &'p Program,
    reflection: &'p Reflection,
    stages: &'p [StageReflection],
    code: &'p Code,
    side: u32,
    /// Those of a dispatch.
    invocations: u32,
    numbers: Numbers,
    matrices: Matrices,
    feeder: Feeder,
    knobs: Vec<Knob>,
    /// The block, its element and the offset of each uniform that has a knob.
    memory_set: BTreeSet<(Slot, u32, u64)>,
    table_names: BTreeSet<String>,
}

/// `program_keys` are the keys and values that name the program in a pass. A canvas shader brings its own geometry.
pub(crate) fn guess(
    scene: &str,
    program: &Program,
    program_keys: Vec<(String, String)>,
    is_canvas: bool,
) -> Result<Guess, Diagnostic> {
    let reflection = &program.reflection;
    let stages = program.modules.iter().map(|module| spirv::read(&module.spirv, module.stage, &module.entry_point));
    let stages: Vec<_> = stages.collect::<Result<_, _>>()?;
    let code = Code::read(program);
    let side = side(program, &code);
    let mut guesser = Guesser {
        program,
        reflection,
        stages: &stages,
        code: &code,
        side,
        invocations: 1,
        numbers: Numbers::new(side, !code.has_variable_index),
        matrices: Matrices::new(blocks::factors_present(reflection)),
        feeder: Feeder::default(),
        knobs: program_keys.into_iter().map(|(key, value)| Knob::new(Scope::Pass, key, [value])).collect(),
        memory_set: BTreeSet::new(),
        table_names: BTreeSet::new(),
    };
    let is_drawn = reflection.pipeline() == PipelineKind::Graphics;
    if !is_drawn {
        guesser.dispatch();
    } else if !is_canvas {
        guesser.geometry();
    }
    reflection.specialization_constants.iter().for_each(|constant| guesser.constant(constant));
    reflection.push_constants.iter().for_each(|push| guesser.push_constants(push));
    reflection.resources.iter().filter(|resource| resource.used).for_each(|resource| guesser.resource(resource));
    let (layout, format_keys) = if is_drawn { guesser.targets() } else { (Layout::Dispatch, Vec::new()) };
    if guesser.knobs.len() > MAX_BINDS {
        return Err(Diagnostic::new(format!("it has more than the limit of {MAX_BINDS} inputs to list"))
            .of_kind(ErrorKind::Limit));
    }
    let invocations = if reflection.pipeline() == PipelineKind::Compute { guesser.invocations } else { side * side };
    let renders = (SEARCH_COST / (code.cost.max(1.0) * f64::from(invocations))).clamp(24.0, 400.0) as u32;
    let looks = if code.cost < SIMPLE_COST { 2 } else { 4 };
    let (earlier_passes, files) = guesser.feeder.finish(scene);
    Ok(Guess {
        draft: Draft { side, renders, looks, layout, earlier_passes, format_keys, knobs: guesser.knobs },
        files,
    })
}

/// The size of a draw: larger for a program that works in pixels, and smaller for one that is slow.
fn side(program: &Program, code: &Code) -> u32 {
    let blocks = program.reflection.resources.iter().filter_map(|resource| resource.kind.block());
    let is_told_size = blocks
        .flat_map(Leaf::all_of)
        .any(|leaf| numbers::is_resolution(&Name::new(&leaf.member.name), &Hints::default()));
    let knows_pixel = program.modules.iter().any(|module| module.needs.built_ins.contains(&BuiltIn::FragCoord));
    let sides = [256, 128, 64, 32].into_iter().skip(usize::from(!is_told_size && !knows_pixel));
    sides.into_iter().find(|side| f64::from(side * side) * code.cost <= RENDER_COST).unwrap_or(16)
}

impl Guesser<'_> {
    /// Stages may each declare an input of one name, which one line sets for all.
    fn add(&mut self, knob: Knob) {
        if self.knobs.len() <= MAX_BINDS && self.knobs.iter().all(|known| known.key != knob.key) {
            self.knobs.push(knob);
        }
    }

    /// A bare key that no table has yet, after the name of an input if it has one.
    fn fresh_name(&mut self, input: &str, fallback: &str) -> String {
        let plain: String = input.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').collect();
        let stem = if plain.is_empty() { fallback.to_owned() } else { plain };
        let mut name = stem.clone();
        for number in 2.. {
            if self.table_names.insert(name.to_lowercase()) {
                break;
            }
            name = format!("{stem}{number}");
        }
        name
    }
}
