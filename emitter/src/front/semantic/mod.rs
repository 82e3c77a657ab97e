//! Semantic functions: a vertex or fragment function that belongs to no API, whose parameters
//! say what they stand for.
//!
//! Reading one gives a [`ShaderInformation`]. Wrapping that gives GL-style GLSL, which goes the
//! way of any other, so `*` has GLSL's meaning on every target.

mod information;
mod read;
mod wrapper;

use std::sync::Arc;

pub use information::{Argument, Direction, Returned, Semantic, ShaderInformation, ValueType};

use self::read::Function;
use super::AssembledStage;
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::{Includes, Language, Origin, Store, lex, lex_text, preprocess};
use crate::{Options, ProgramSource};

impl ShaderInformation {
    /// The semantic functions in some `.sem` or saved `.sem.json` files, the vertex function first.
    pub fn read(files: &[Arc<SourceFile>], options: &Options) -> Result<Vec<Self>, Diagnostic> {
        let store = Store::default();
        let functions = functions(&store, files, options, &mut Includes::new(options))?;
        Ok(functions.into_iter().map(|function| function.information).collect())
    }
}

impl ProgramSource {
    /// The program of functions that were processed earlier, to compile for Vulkan or Direct3D.
    pub fn from_information(name: &str, functions: &[ShaderInformation]) -> Self {
        let file = |it: &ShaderInformation| {
            SourceFile::new(format!("{name}.{}.sem.json", it.stage.extension()), &it.to_json())
        };
        Self::Semantic { name: name.into(), files: functions.iter().map(file).collect() }
    }
}

/// The stages of a program, each with a `main` that calls its function.
pub(crate) fn assemble<'a>(
    store: &'a Store,
    files: &[Arc<SourceFile>],
    options: &Options,
    includes: &mut Includes,
) -> Result<Vec<AssembledStage<'a>>, Diagnostic> {
    let mut stages = Vec::new();
    for Function { information, tokens, origin } in functions(store, files, options, includes)? {
        let main = information.wrapper(options.auto_uniform_buffer).map_err(|(_, error)| error)?;
        let tokens =
            [lex_text(store, &information.prelude(), origin)?, tokens, lex_text(store, &main, origin)?].concat();
        stages.push(AssembledStage { stage: information.stage, tokens, defines: Vec::new(), origin });
    }
    Ok(stages)
}

fn functions<'a>(
    store: &'a Store,
    files: &[Arc<SourceFile>],
    options: &Options,
    includes: &mut Includes,
) -> Result<Vec<Function<'a>>, Diagnostic> {
    let mut all = Vec::new();
    for file in files {
        let origin = Origin::start_of(store, &file.whole());
        if file.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            let information = ShaderInformation::from_json(file)?;
            let source = SourceFile::new(format!("{} (source)", file.path().display()), &information.source);
            all.push(Function { tokens: lex(store, &source.whole())?, information, origin });
            continue;
        }
        let unit = preprocess(store, &lex(store, &file.whole())?, origin, Language::Glsl, &options.defines, includes)?;
        let found = read::functions(&unit.tokens)?;
        if found.is_empty() {
            return Err((origin.error("no function here has a semantic"))
                .help("write one as `float4 Shade(in float2 uv : TEXCOORD0) : COLOR { ... }`"));
        }
        all.extend(found);
    }
    all.sort_by_key(|function| function.information.stage);
    if let Some(pair) = all.windows(2).find(|pair| pair[0].information.stage == pair[1].information.stage) {
        return Err((pair[1].origin.error(format!("this is a second {} function", pair[1].information.stage)))
            .help("a function with a POSITION is the vertex function; a fragment function takes VPOS instead")
            .note(&pair[0].origin.span(), "the first is here"));
    }
    if let [vertex, fragment] = &all[..] {
        check_varyings(&vertex.information, &fragment.information)
            .map_err(|error| error.at(&fragment.origin.span()))?;
    }
    Ok(all)
}

/// Refuses a fragment input that the vertex function does not give.
fn check_varyings(vertex: &ShaderInformation, fragment: &ShaderInformation) -> Result<(), Diagnostic> {
    let outputs = vertex.arguments.iter().filter(|argument| argument.direction != Direction::In);
    let given: Vec<_> = (outputs.filter_map(|argument| Some((argument.semantic?, argument.ty))))
        .chain(vertex.returns.map(|result| (result.semantic, result.ty)))
        .collect();
    for Argument { name, semantic, ty, .. } in
        fragment.arguments.iter().filter(|argument| argument.direction != Direction::Out)
    {
        if let Some(semantic) =
            semantic.filter(|semantic| semantic.is_vertex_data() && !given.contains(&(*semantic, *ty)))
        {
            let message = format!("`{name}` takes a {ty:?} as {semantic}, which `{}` does not give", vertex.function);
            return Err(Diagnostic::new(message));
        }
    }
    Ok(())
}
