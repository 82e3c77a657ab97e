//! Mends the HLSL that SPIRV-Cross writes, which has one declaration or statement to a line.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::str::Lines;

use super::pieces;
use crate::Diagnostic;
use crate::target::Target;

/// The structs in which SPIRV-Cross declares a stage's inputs and outputs.
pub(in crate::target) const INPUTS: &str = "SPIRV_Cross_Input";
pub(in crate::target) const OUTPUTS: &str = "SPIRV_Cross_Output";

/// Names the blocks that have no instance name, until their members are given back their own names.
pub(super) const BLOCK_MARK: &str = "shaderproofBlock";

/// Starts the lines that only FXC leaves out.
pub(super) const UNLESS_FXC: &str = "#if defined(__hlsl_dx_compiler) || defined(__SLANG_COMPILER__)\n";

/// SPIRV-Cross puts a block's instance name before each member of a cbuffer. Where the source had
/// no instance name, the member gets its own name back, unless something else has taken it.
pub(super) fn without_block_marks(text: &str) -> String {
    let words: HashSet<&str> = pieces(text).collect();
    let restore = |piece| match str::strip_prefix(piece, BLOCK_MARK).and_then(|rest| rest.split_once('_')) {
        Some((_, member)) if !words.contains(member) && member.starts_with(char::is_alphabetic) => member,
        _ => piece,
    };
    pieces(text).map(restore).collect()
}

/// The lines of a struct that SPIRV-Cross wrote, and where they are.
pub(in crate::target) fn fields<'a>(text: &'a str, name: &str) -> Option<(Range<usize>, Lines<'a>)> {
    let opening = format!("struct {name}\n{{\n");
    let start = text.find(&opening)? + opening.len();
    let range = start..start + text[start..].find("};")?;
    Some((range.clone(), text[range].lines()))
}

/// Direct3D links stages by the order of their signatures, so the pixel shader must also declare
/// the varyings that it does not read.
pub(super) fn with_every_varying(fragment: &str, vertex: &str) -> String {
    let (Some((range, own)), Some((_, written))) = (fields(fragment, INPUTS), fields(vertex, OUTPUTS)) else {
        return fragment.into();
    };
    let number = |line: &str| line.split_once(" : TEXCOORD")?.1.trim_end_matches(';').parse::<u32>().ok();
    let mut lines: Vec<String> = own.map(str::to_owned).collect();
    let declared: HashSet<_> = lines.iter().filter_map(|line| number(line)).collect();
    for (line, at) in written.filter_map(|line| Some((line, number(line)?))).filter(|(_, at)| !declared.contains(at)) {
        let Some((ty, name)) = line.split(" : ").next().and_then(|declaration| declaration.rsplit_once(' ')) else {
            continue;
        };
        lines.push(format!("{ty} unread{at}_{name} : TEXCOORD{at};"));
    }
    lines.sort_by_key(|line| number(line).unwrap_or(u32::MAX));
    format!("{}{}\n{}", &fragment[..range.start], lines.join("\n"), &fragment[range.end..])
}

/// SPIRV-Cross gives the clamped level for both components of `textureQueryLod`.
pub(super) fn with_unclamped_lod(text: &str) -> String {
    const CLAMPED: &str = ".CalculateLevelOfDetail(";
    let mut mended = String::new();
    let mut previous = "";
    for line in text.split_inclusive('\n') {
        let query = previous.trim().strip_prefix("float ").and_then(|rest| rest.strip_suffix(';')?.split_once(" = "));
        match query.filter(|(_, call)| call.contains(CLAMPED)) {
            Some((level, call)) => {
                let unclamped = call.replace(CLAMPED, ".CalculateLevelOfDetailUnclamped(");
                mended += &line.replace(&format!("{level}.xx"), &format!("float2({level}, {unclamped})"));
            }
            None => mended += line,
        }
        previous = line;
    }
    mended
}

/// Declares each register once. Aliases of one type, as all storage buffers are, take the first one's name.
pub(super) fn without_aliases(text: &str) -> Result<String, Diagnostic> {
    let mut holders = HashMap::new();
    let mut aliases = HashMap::new();
    let mut kept = String::new();
    for line in text.split_inclusive('\n') {
        if let Some((declaration, register)) = line.split_once(" : register(")
            && let Some((ty, declarator)) = declaration.rsplit_once(' ')
        {
            let (name, lengths) = declarator.split_at(declarator.find('[').unwrap_or(declarator.len()));
            let register = register.split([')', ',']).next().unwrap_or_default();
            if let Some(&(first, first_type)) = holders.get(register) {
                if first_type != (ty, lengths) || ty == "cbuffer" {
                    let what = format!("`{first}` and `{name}`, which share a binding and differ in type");
                    return Err(Target::Hlsl.cannot_express(what));
                }
                aliases.insert(name, first);
                continue;
            }
            holders.insert(register, (name, (ty, lengths)));
        }
        kept += line;
    }
    Ok(pieces(&kept).map(|piece| aliases.get(piece).copied().unwrap_or(piece)).collect())
}

/// One text that is `for_fxc` to FXC, and `plain` to the other compilers.
pub(super) fn with_fxc_variant(plain: &str, for_fxc: &str) -> String {
    let plain: Vec<_> = plain.split_inclusive('\n').collect();
    let for_fxc: Vec<_> = for_fxc.split_inclusive('\n').collect();
    let same_start = plain.iter().zip(&for_fxc).take_while(|(a, b)| a == b).count();
    let (start, plain) = plain.split_at(same_start);
    let for_fxc = &for_fxc[same_start..];
    let same_end = plain.iter().rev().zip(for_fxc.iter().rev()).take_while(|(a, b)| a == b).count();
    let (plain, end) = plain.split_at(plain.len() - same_end);
    let for_fxc = &for_fxc[..for_fxc.len() - same_end];
    let otherwise = "#else // FXC takes no derivative in a loop that pixels leave at different times.\n";
    [start, &[UNLESS_FXC], plain, &[otherwise], for_fxc, &["#endif\n"], end].concat().concat()
}
