//! Finds the descriptors that an entry point uses. The others may hold anything, and are not recorded.

use std::collections::BTreeMap;

use ash::vk;
use rustc_hash::{FxHashMap as Map, FxHashSet as Set};

const HEADER_WORDS: usize = 5;

const OP_EXT_INST: u32 = 12;
const OP_ENTRY_POINT: u32 = 15;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_ARRAY: u32 = 28;
const OP_TYPE_RUNTIME_ARRAY: u32 = 29;
const OP_TYPE_STRUCT: u32 = 30;
const OP_TYPE_POINTER: u32 = 32;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_CALL: u32 = 57;
const OP_VARIABLE: u32 = 59;
const OP_IMAGE_TEXEL_POINTER: u32 = 60;
const OP_LOAD: u32 = 61;
const OP_STORE: u32 = 62;
const OP_COPY_MEMORY: u32 = 63;
const OP_ACCESS_CHAIN: u32 = 65;
const OP_ARRAY_LENGTH: u32 = 68;
const OP_DECORATE: u32 = 71;
const OP_MEMBER_DECORATE: u32 = 72;
const OP_COPY_OBJECT: u32 = 83;
const OP_SELECT: u32 = 169;
const OP_PHI: u32 = 245;

const NON_WRITABLE: u32 = 24;
const BUILT_IN: u32 = 11;
const DRAW_INDEX: u32 = 4426;
const BINDING: u32 = 33;
const DESCRIPTOR_SET: u32 = 34;
const PUSH_CONSTANT: u32 = 9;
const PHYSICAL_STORAGE_BUFFER_ADDRESSES: u32 = 5347;

/// What the stages of a pipeline use.
#[derive(Default)]
pub struct Usage {
    /// By set and binding: whether it may be written, if it is of a type that can be.
    pub bindings: BTreeMap<(u32, u32), bool>,
    pub push_constants: bool,
    pub addresses: bool,
    pub draw_index: bool,
}

#[derive(Default)]
struct Facts {
    entry: Option<u32>,
    sets: Map<u32, u32>,
    bindings: Map<u32, u32>,
    /// Variables, and the types of variables, that cannot be written.
    read_only: Set<u32>,
    read_only_members: Map<u32, usize>,
    push_constants: Set<u32>,
    /// By function: the pointers that it uses and the functions that it calls.
    uses: Map<u32, Vec<u32>>,
}

impl Usage {
    /// Adds what one entry point uses. A malformed module is read as far as it goes.
    pub fn add(&mut self, words: &[u32], stage: vk::ShaderStageFlags, entry: &str) {
        let facts = self.read(words, stage, entry);
        let mut pending: Vec<u32> = facts.entry.into_iter().collect();
        let mut seen = Set::default();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            pending.extend(facts.uses.get(&id).into_iter().flatten());
            self.push_constants |= facts.push_constants.contains(&id);
            if let Some(&binding) = facts.bindings.get(&id) {
                let set = facts.sets.get(&id).copied().unwrap_or(0);
                *self.bindings.entry((set, binding)).or_default() |= !facts.read_only.contains(&id);
            }
        }
    }

    fn read(&mut self, words: &[u32], stage: vk::ShaderStageFlags, entry: &str) -> Facts {
        // The execution models and the stage bits count the six stages in one order.
        let model = stage.as_raw().trailing_zeros();
        let mut facts = Facts::default();
        let mut function = 0;
        for (opcode, operands) in instructions(words) {
            let mut uses = |ids: &[u32]| facts.uses.entry(function).or_default().extend(ids);
            match (opcode, operands) {
                (OP_CAPABILITY, &[PHYSICAL_STORAGE_BUFFER_ADDRESSES]) => self.addresses = true,
                (OP_ENTRY_POINT, [own_model, id, name @ ..]) => {
                    let name = name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
                    if *own_model == model && name.eq(entry.bytes()) {
                        facts.entry = Some(*id);
                    }
                }
                (OP_DECORATE, &[id, DESCRIPTOR_SET, set]) => drop(facts.sets.insert(id, set)),
                (OP_DECORATE, &[_, BUILT_IN, DRAW_INDEX]) => self.draw_index = true,
                (OP_DECORATE, &[id, BINDING, binding]) => drop(facts.bindings.insert(id, binding)),
                (OP_DECORATE, &[id, NON_WRITABLE]) => drop(facts.read_only.insert(id)),
                (OP_MEMBER_DECORATE, &[id, _, NON_WRITABLE]) => *facts.read_only_members.entry(id).or_default() += 1,
                (OP_TYPE_STRUCT, [id, members @ ..]) if facts.read_only_members.get(id) == Some(&members.len()) => {
                    facts.read_only.insert(*id);
                }
                (OP_VARIABLE, &[_, id, PUSH_CONSTANT, ..]) => drop(facts.push_constants.insert(id)),
                (OP_TYPE_ARRAY | OP_TYPE_RUNTIME_ARRAY, &[id, inner, ..])
                | (OP_TYPE_POINTER, &[id, _, inner])
                | (OP_VARIABLE, &[inner, id, ..])
                    if facts.read_only.contains(&inner) =>
                {
                    facts.read_only.insert(id);
                }
                (OP_FUNCTION, &[_, id, ..]) => function = id,
                (OP_FUNCTION_CALL | OP_SELECT | OP_PHI, [_, _, ids @ ..]) => uses(ids),
                (OP_EXT_INST, [_, _, _, _, ids @ ..]) if function != 0 => uses(ids),
                (OP_STORE, &[pointer, ..]) => uses(&[pointer]),
                (OP_COPY_MEMORY, &[to, from, ..]) => uses(&[to, from]),
                (
                    OP_IMAGE_TEXEL_POINTER | OP_LOAD | OP_ACCESS_CHAIN..=OP_ARRAY_LENGTH | OP_COPY_OBJECT,
                    &[_, _, pointer, ..],
                ) => {
                    uses(&[pointer]);
                }
                _ => {}
            }
        }
        facts
    }
}

/// The opcode and operands of each instruction.
fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (instruction, after) = rest.split_at_checked((rest.first()? >> 16) as usize)?;
        rest = after;
        instruction.split_first().map(|(first, operands)| (first & 0xffff, operands))
    })
}
