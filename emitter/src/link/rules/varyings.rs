//! What the two ends of a varying must agree on, beyond its type.

use super::Checked;
use crate::front::glsl::{COLORS, ParsedStage};
use crate::reflection::Stage;
use crate::syntax::{Field, Qualifiers, Symbol, SymbolId, Token};

/// From these versions on, the fragment stage alone decides how a varying is interpolated.
const FREE_INTERPOLATION: (u32, u32) = (440, u32::MAX);

/// One end of a varying, or of a member of a block.
struct End<'e, 'a> {
    name: &'e Token<'a>,
    qualifiers: &'e Qualifiers<'a>,
}

impl<'e, 'a> End<'e, 'a> {
    fn of(symbol: &'e Symbol<'a>) -> Self {
        Self { name: &symbol.name, qualifiers: &symbol.qualifiers }
    }

    /// The symbol itself, then each of its members.
    fn all(symbol: &'e Symbol<'a>) -> impl Iterator<Item = Self> {
        let members = symbol.block().into_iter().flat_map(|block| &block.fields);
        let members = members.map(|field| Self { name: &field.name, qualifiers: &field.qualifiers });
        [Self::of(symbol)].into_iter().chain(members)
    }

    /// Requires that both ends say `word`, or neither. Unless `strict`, the input may add it.
    fn agree(&self, input: &Self, word: &str, strict: bool) -> Checked {
        match (self.qualifiers.has(word), input.qualifiers.has(word)) {
            (written, read) if written == read || (read && !strict) => Ok(()),
            _ => {
                let message = format!("`{}` is `{word}` in one stage and not in the other", input.name.text);
                Err(input.name.conflict(self.name, message))
            }
        }
    }
}

/// Checks an output of one stage against the input of the next that it feeds.
pub(in crate::link) fn check_varying(
    (from, output): (&ParsedStage, SymbolId),
    (to, input): (&ParsedStage, SymbolId),
    strict: bool,
) -> Checked {
    let (written, read) = (&from.tree[output], &to.tree[input]);
    if read.name.text.starts_with("gl_") {
        return Ok(());
    }
    let is_before = |(glsl, essl)| [from, to].iter().all(|stage| !stage.version.at_least(glsl, essl));
    if !from.version.at_least(420, 300) && !from.all_invariant {
        End::of(written).agree(&End::of(read), "invariant", true)?;
    }
    for (written_end, read_end) in End::all(written).zip(End::all(read)) {
        if is_before(FREE_INTERPOLATION) && (strict || (to.stage == Stage::Fragment && read.used)) {
            written_end.agree(&read_end, "flat", strict)?;
            written_end.agree(&read_end, "noperspective", strict)?;
        }
        if strict && is_before((430, 100)) {
            written_end.agree(&read_end, "sample", true)?;
        }
        if let Some(stream @ 1..) = written_end.qualifiers.value("stream").filter(|_| read.used) {
            let message = format!("`{}` goes to stream {stream}, and only stream 0 is drawn", read.name.text);
            return Err(read.name.conflict(written_end.name, message));
        }
    }
    if !strict {
        return Ok(());
    }
    if is_before((130, 100)) && !written.used && to.reached.contains(&input) {
        let message = format!("`{}` is read, and the {} shader never writes it", read.name.text, from.stage);
        return Err(read.name.conflict(&written.name, message));
    }
    let members = [written, read].map(|symbol| symbol.block().into_iter().flat_map(|block| &block.fields));
    let [written, read] = members;
    let size = |field: &Field| field.ty.components();
    written.zip(read).find(|(a, b)| size(a) != size(b)).map_or(Ok(()), |(a, b)| {
        Err(b.name.conflict(&a.name, format!("the two stages imply different sizes for `{}`", b.name.text)))
    })
}

/// Unlike a varying of the user's, a colour that says nothing follows the shade model, so `smooth` counts.
pub(super) fn check_colors(last: &ParsedStage, fragment: &ParsedStage, strict: bool) -> Checked {
    fn used<'t, 'a>(stage: &'t ParsedStage<'a>, name: &str) -> Option<End<'t, 'a>> {
        stage.tree.global(name).map(|id| &stage.tree[id]).filter(|symbol| symbol.used).map(End::of)
    }
    for [name, sides @ ..] in COLORS {
        let Some(read) = used(fragment, name).filter(|_| fragment.stage == Stage::Fragment) else { continue };
        for written in sides.iter().filter_map(|side| used(last, side)) {
            ["flat", "noperspective"].iter().try_for_each(|word| written.agree(&read, word, strict))?;
            if strict {
                written.agree(&read, "smooth", true)?;
            }
        }
    }
    Ok(())
}

/// In ESSL 1.00 a built-in input can be `invariant` only if the output that it comes from is.
pub(super) fn check_invariant_builtins(stages: &[ParsedStage]) -> Checked {
    fn invariant<'a>(stage: &ParsedStage<'a>, name: &str) -> Option<Token<'a>> {
        let mut redeclared = stage.tree.redeclared.iter();
        redeclared.find(|field| field.name.text == name && field.qualifiers.has("invariant")).map(|field| field.name)
    }
    let [vertex, fragment] = stages else { return Ok(()) };
    for (input, output) in [("gl_FragCoord", "gl_Position"), ("gl_PointCoord", "gl_PointSize")] {
        if let (Some(at), None) = (invariant(fragment, input), invariant(vertex, output))
            && fragment.version.is_es()
            && !vertex.all_invariant
        {
            return Err(at.error(format!("`{input}` can be `invariant` only if `{output}` is")));
        }
    }
    Ok(())
}
