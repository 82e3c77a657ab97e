//! Whoever shares the built-in block `gl_PerVertex` must redeclare it alike, or not at all.

use super::Checked;
use crate::GlLinker;
use crate::front::glsl::ParsedStage;
use crate::syntax::{Storage, Token};

const OUTPUTS: [&str; 5] = ["gl_out", "gl_Position", "gl_PointSize", "gl_ClipDistance", "gl_CullDistance"];

/// A compilation unit's view of the block.
struct View<'t, 'a> {
    at: Token<'a>,
    /// `None` if it uses the block as the language declares it.
    members: Option<&'t [&'a str]>,
}

/// Those of the units that redeclare the block or use it.
fn views<'t, 'a>(stage: &'t ParsedStage<'a>, storage: Storage) -> Vec<View<'t, 'a>> {
    let names = if storage == Storage::In { &["gl_in"][..] } else { &OUTPUTS };
    let views = stage.tree.units.iter().filter_map(|unit| {
        let redeclared = unit.per_vertex.iter().find(|block| block.storage == storage);
        let used = stage.tree.builtins_in(unit.tokens.clone()).find(|(_, token)| names.contains(&token.text));
        let at = redeclared.map(|block| block.name).or(used.map(|(_, token)| *token))?;
        Some(View { at, members: redeclared.map(|block| &block.members[..]) })
    });
    views.collect()
}

fn agree(views: &[View]) -> Checked {
    match views.windows(2).find(|pair| pair[0].members != pair[1].members) {
        Some(pair) => Err(pair[1].at.conflict(&pair[0].at, "two sources do not redeclare `gl_PerVertex` alike")),
        None => Ok(()),
    }
}

pub(super) fn check(stages: &[ParsedStage], linker: GlLinker) -> Checked {
    let mut written = Vec::new();
    for stage in stages.iter().filter(|stage| stage.stage.precedes_rasterizer() && !stage.version.is_es()) {
        let read = views(stage, Storage::In);
        if !read.is_empty() {
            written.extend(read);
            agree(&written)?;
            if let Some(view) = written.iter().find(|view| view.members.is_none() && linker == GlLinker::Separable) {
                return Err(view.at.error("a separable program must redeclare `gl_PerVertex` to use its members"));
            }
        }
        written = views(stage, Storage::Out);
        agree(&written)?;
    }
    Ok(())
}
