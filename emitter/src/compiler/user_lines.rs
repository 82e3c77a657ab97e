//! Makes the lines in a module those of the user's own files.

use std::collections::HashMap;

use rspirv::spirv::Op;

use crate::Diagnostic;
use crate::source::{Place, SourceFile, Span};
use crate::spirv::{self, Instruction, string_words};
use crate::syntax::{Store, lex};

/// The extended instructions that give lines in place of `OpLine`.
const DEBUG_INFO: &str = "NonSemantic.Shader.DebugInfo.100";
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// The place of the bound on ids in a module's header.
const BOUND: usize = 3;

/// `origin` gives the user's text behind a line of a file that the compiler was given. Code that has
/// none, or only a brace, is left with no line.
pub(super) fn relocate(
    words: &[u32],
    mut origin: impl FnMut(&str, usize) -> Option<Span>,
) -> Result<Vec<u32>, Diagnostic> {
    let instructions = spirv::instructions(words)?;
    let Some(first_string) = instructions.iter().find(|each| each.op() == Op::String) else {
        return Ok(words.to_vec());
    };
    let (head, _) = words.split_at(first_string.offset);
    let mut head = head.to_vec();
    let mut rest = Vec::new();
    let mut reader = Reader::default();
    let mut files = HashMap::new();
    for each in &instructions {
        let place = match reader.read(each) {
            _ if each.offset < first_string.offset => continue,
            Meaning::Other => {
                rest.extend(&words[each.offset..=each.offset + each.operands.len()]);
                continue;
            }
            Meaning::NoLine => None,
            Meaning::Line { file, line, column } => {
                origin(file, line as usize).map(|span| span.place()).filter(has_code).zip(Some(column))
            }
        };
        let Some((Place { file, line: Some(line), .. }, column)) = place else {
            append(&mut rest, Op::NoLine, &[]);
            continue;
        };
        let file = *files.entry(file).or_insert_with_key(|path| {
            let id = head[BOUND];
            head[BOUND] = id.wrapping_add(1);
            append(&mut head, Op::String, &[&[id], &string_words(path)[..]].concat());
            id
        });
        append(&mut rest, Op::Line, &[file, line as u32, column]);
    }
    Ok([head, rest].concat())
}

fn append(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

/// Compilers put the jumps and returns that they add at the brace that ends a block.
fn has_code(place: &Place) -> bool {
    let store = Store::default();
    let tokens = lex(&store, &SourceFile::new("", &place.source).whole());
    !tokens.is_ok_and(|tokens| tokens.iter().all(|token| matches!(token.text, "{" | "}" | ";" | "else" | "do")))
}

enum Meaning<'a> {
    Line { file: &'a str, line: u32, column: u32 },
    NoLine,
    Other,
}

/// Follows both ways in which SPIR-V gives lines.
#[derive(Default)]
struct Reader {
    debug_info: Option<u32>,
    /// The text of each string, and the file of each debug source.
    names: HashMap<u32, String>,
    constants: HashMap<u32, u32>,
}

impl Reader {
    fn read(&mut self, instruction: &Instruction) -> Meaning<'_> {
        let is_debug = |set: &u32| Some(*set) == self.debug_info;
        match (instruction.op(), instruction.operands) {
            (Op::ExtInstImport, &[id, ..]) if instruction.string(1).0 == DEBUG_INFO => self.debug_info = Some(id),
            (Op::String, &[id, ..]) => _ = self.names.insert(id, instruction.string(1).0),
            (Op::Constant, &[_, id, value]) => _ = self.constants.insert(id, value),
            (Op::ExtInst, [_, id, set, DEBUG_SOURCE, file, ..]) if is_debug(set) => {
                self.names.insert(*id, self.names.get(file).cloned().unwrap_or_default());
            }
            (Op::ExtInst, [_, _, set, DEBUG_LINE, source, line, _, column, ..]) if is_debug(set) => {
                let value = |id| self.constants.get(id).copied().unwrap_or(0);
                return self.line(*source, value(line), value(column));
            }
            (Op::ExtInst, [_, _, set, DEBUG_NO_LINE]) if is_debug(set) => return Meaning::NoLine,
            (Op::Line, &[file, line, column]) => return self.line(file, line, column),
            _ => {}
        }
        Meaning::Other
    }

    fn line(&self, file: u32, line: u32, column: u32) -> Meaning<'_> {
        self.names.get(&file).filter(|_| line > 0).map_or(Meaning::NoLine, |file| Meaning::Line { file, line, column })
    }
}
