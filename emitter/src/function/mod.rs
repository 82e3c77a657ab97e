//! Makes a program that calls one function of a GLSL file, once for each row of a table.
//!
//! The program holds the function and what it needs, preprocessed, on the lines of the user's own files.
//! Its caller is written in the file's version and dialect, so that a real OpenGL driver takes it too.

mod caller;
mod excerpt;
mod items;
mod signature;
mod table;

use std::path::{Path, PathBuf};

pub use self::caller::Caller;
use self::caller::Plan;
use self::excerpt::Excerpt;
use self::items::{Item, Kind};
pub use self::signature::RESULT;
use self::signature::Signature;
pub use self::table::{Grid, MAX_TABLE_SCALARS, decode, encode};
use crate::front::glsl::{self, DialectInUse, SourceStage};
use crate::reflection::{Dialect, Scalar, Stage};
use crate::source::{Diagnostic, Span};
use crate::syntax::{Includes, Language, Profile, Store, Ty, Unit, Version, has_gl_extension};
use crate::{Code, Options, StageSource, files, stack};

/// The most numbers in one parameter or result.
pub const MAX_CALL_SCALARS: usize = 4096;

/// What a file with no `#version` is taken to be. It admits the most.
const LIBRARY_VERSION: u32 = 450;

/// One scalar of a [`Slot`].
#[derive(Clone, Debug)]
pub struct Leaf {
    /// What follows the slot's name: `.color[2]`. Matrices go by column.
    pub path: String,
    /// Its type.
    pub scalar: Scalar,
}

/// How a [`Slot`] reaches the function, or leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The value that it returns.
    Result,
    /// A parameter.
    Parameter,
    /// An input or output of the file's stage.
    Interface {
        /// Whether the code refers to it, and not just to a local of its name.
        is_used: bool,
    },
}

/// A variable that a table fills or checks.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Its name in the source, or [`RESULT`].
    pub name: String,
    /// Its type, as GLSL writes it.
    pub type_name: String,
    /// How it is passed.
    pub role: Role,
    /// Its scalars, in order.
    pub leaves: Vec<Leaf>,
}

/// One definition of a function.
#[derive(Clone, Debug)]
pub struct Overload {
    /// Its name and parameter types: `fogged(vec3, float)`.
    pub signature: String,
    /// Where it is defined.
    pub span: Span,
    /// The error says why no table can call it.
    pub callable: Result<Callable, Diagnostic>,
}

/// A function that a table can call.
#[derive(Clone, Debug)]
pub struct Callable {
    /// Its `in` and `inout` parameters, then the stage's inputs that it may read. A texture parameter is no slot:
    /// it is bound as a uniform of its name.
    pub inputs: Vec<Slot>,
    /// Its result, its `out` and `inout` parameters, then the stage's outputs that it may write.
    pub outputs: Vec<Slot>,
    /// The file's uniforms, blocks and members that it does not need.
    pub unread: Vec<String>,
    plan: Plan,
}

/// All the definitions of one name.
#[derive(Clone, Debug)]
pub struct Function {
    /// In the order of the file.
    pub overloads: Vec<Overload>,
    /// The files that `#include` read.
    pub includes: Vec<PathBuf>,
}

impl Function {
    /// Finds `name` in a file, which is read as [`Options::reading`] says. Of several stages, the last that has it
    /// counts. The error for a name that is not there has no place yet.
    pub fn read(path: &Path, name: &str, options: &Options) -> Result<Self, Diagnostic> {
        stack::with_room(|| {
            let store = Store::default();
            let mut includes = Includes::new(options);
            let mut others = Vec::new();
            for text in files::glsl_texts(path, options)? {
                let source = Source::read(&store, &text, options, &mut includes)?;
                let items = items::split(&source.unit.tokens);
                let definitions = || items.iter().enumerate().filter(|(_, item)| item.kind == Kind::Definition);
                let named = definitions().filter(|(_, item)| item.names().eq([name]));
                let overloads: Vec<_> = named.map(|(index, _)| source.overload(&store, &items, index)).collect();
                if !overloads.is_empty() {
                    let includes = includes.dependencies.found.iter().map(|file| file.path().to_owned()).collect();
                    return Ok(Self { overloads, includes });
                }
                others.extend(definitions().flat_map(|(_, item)| item.names()));
            }
            Err(Diagnostic::new(format!("{} defines no function `{name}`", path.display())).suggest(name, others))
        })
    }
}

/// A file, preprocessed.
struct Source<'a> {
    unit: Unit<'a>,
    /// `None` if it fits both, and its version suggests neither.
    dialect: Option<Dialect>,
    states_version: bool,
}

impl<'a> Source<'a> {
    fn read(store: &'a Store, text: &Span, options: &Options, includes: &mut Includes) -> Result<Self, Diagnostic> {
        let stages = [StageSource::new(Stage::Fragment, Code::Glsl(vec![text.clone()]))];
        let unstated = options.unstated_version.unwrap_or(LIBRARY_VERSION);
        let mut preprocessed = |dialect: Option<Dialect>| -> Result<SourceStage<'a>, Diagnostic> {
            let mut defines = options.defines.clone();
            defines.extend((dialect == Some(Dialect::Vulkan)).then(|| ("VULKAN".into(), "100".into())));
            Ok(glsl::read(store, &stages, &defines, Some(unstated), includes)?.remove(0))
        };
        let states_version = text.text().lines().any(|line| line.replace([' ', '\t'], "").starts_with("#version"));
        let dialect = match options.dialect {
            Some(dialect) => Some(dialect),
            None => {
                let (parsed, _) = glsl::parse(store, preprocessed(None)?, Language::Glsl, options.gl_state);
                let needs_vulkan = parsed.extensions.iter().any(|(name, _)| !has_gl_extension(name.text));
                let is_recent = parsed.version.number >= LIBRARY_VERSION;
                match glsl::detect(&[parsed])? {
                    DialectInUse::Vulkan => Some(Dialect::Vulkan),
                    DialectInUse::Either if is_recent && needs_vulkan => Some(Dialect::Vulkan),
                    DialectInUse::Either if is_recent && states_version => None,
                    DialectInUse::Gl | DialectInUse::Either => Some(Dialect::Gl),
                }
            }
        };
        Ok(Self { unit: preprocessed(dialect)?.units.remove(0), dialect, states_version })
    }

    fn overload<'t>(&self, store: &'t Store, items: &[Item<'t, 't>], index: usize) -> Overload
    where
        'a: 't,
    {
        let definition = &items[index];
        let name = definition.tokens[definition.name_index()];
        let signature = Signature::of(definition);
        let types: Vec<_> = signature.parameters.iter().map(|parameter| parameter.type_name()).collect();
        Overload {
            signature: format!("{}({})", name.text, types.join(", ")),
            span: name.span(),
            callable: self.callable(store, items, index, &signature),
        }
    }

    fn callable<'t>(
        &self,
        store: &'t Store,
        items: &[Item<'t, 't>],
        index: usize,
        signature: &Signature<'t>,
    ) -> Result<Callable, Diagnostic> {
        let definition = &items[index];
        let at = &definition.tokens[definition.name_index()];
        let excerpt = Excerpt::of(items, index)?;
        let dialect = self.dialect_for(&excerpt, at.span())?;
        let interface = excerpt.indices_of(&[Kind::Input, Kind::Output]);
        let (types, shared) = signature::types(store, self.unit.version, items, signature, &interface)?;

        let mut plan = Plan::new(at.text, &excerpt, self.version(dialect), dialect, &self.unit);
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        for (position, (written, ty)) in signature.all().zip(&types).enumerate() {
            let is_result = position == 0 && signature.result.is_some();
            if ty.has_opaque() || matches!(ty.innermost(), Ty::Other(name) if name.contains("ubpassInput")) {
                plan.pass_uniform(written, ty, excerpt.declares(written.name));
                continue;
            }
            let slot = signature::slot(at, written.name, ty, if is_result { Role::Result } else { Role::Parameter })?;
            let variable = plan.pass_variable(ty, is_result);
            if written.goes_in {
                plan.reads.push(variable.clone());
                inputs.push(slot.clone());
            }
            if written.comes_out {
                plan.writes.push(variable);
                outputs.push(slot);
            }
        }
        for (&index, variables) in interface.iter().zip(shared) {
            let item = &items[index];
            for variable in variables {
                let role = Role::Interface { is_used: excerpt.uses(variable.name) };
                let slot = signature::slot(&item.tokens[0], variable.name, &variable.ty, role)?;
                let (names, slots) = match item.kind {
                    Kind::Input => (&mut plan.reads, &mut inputs),
                    _ => (&mut plan.writes, &mut outputs),
                };
                names.push(variable.name.into());
                slots.push(slot);
            }
        }
        Ok(Callable { inputs, outputs, unread: excerpt.unread(), plan })
    }

    /// Where the file leaves it open, a function of numbers alone is for OpenGL, so that both can run it.
    fn dialect_for(&self, excerpt: &Excerpt, span: Span) -> Result<Dialect, Diagnostic> {
        match self.dialect {
            Some(dialect) => Ok(dialect),
            None if excerpt.reads_textures() => Err(span
                .error("this GLSL fits both OpenGL and Vulkan, which count a texture's rows from opposite ends")
                .help("say which it is for, with `dialect = \"gl\"` or `dialect = \"vulkan\"`")),
            None if excerpt.indices_of(&[Kind::Resource]).is_empty() => Ok(Dialect::Gl),
            None => Ok(Dialect::Vulkan),
        }
    }

    fn version(&self, dialect: Dialect) -> Version {
        let version = self.unit.version;
        let is_free = !self.states_version && dialect == Dialect::Gl && version.profile == Profile::Core;
        if is_free { Version { profile: Profile::Compatibility, ..version } } else { version }
    }
}
