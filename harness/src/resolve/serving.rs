//! Finds the binds and attributes that serve no program. One that several draws share need serve only one.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::Result;
use super::attributes;
use super::members::slots;
use super::names::Names;
use super::programs::Programs;
use crate::emitter::source::{Span, Spanned};
use crate::emitter::{Diagnostic, Program};
use crate::scene::{Bind, BindTarget, Input, Scene, Step};

/// A name, and the place where it was written. The draws and the cases that share it have equal ones.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Written {
    file: PathBuf,
    start: usize,
    name: String,
}

impl Written {
    fn new(span: &Span, name: String) -> Self {
        Self { file: span.file().path().into(), start: span.range().start, name }
    }
}

#[derive(Clone, Copy)]
enum Supply<'a> {
    Bind(&'a Bind),
    Attribute(&'a Spanned<Input>),
}

/// What a scene's programs make of all that it must supply to one of them.
pub struct Serving<'a> {
    served: HashSet<Written>,
    /// In order, each with the first program that lacks it.
    missed: Vec<(Written, Supply<'a>, Rc<Names>)>,
}

impl<'a> Serving<'a> {
    pub fn new(scene: &'a Scene, programs: &[Option<Arc<Program>>]) -> Result<Self> {
        Self::survey(scene, &mut Programs::new(scene, programs))
    }

    pub(super) fn survey(scene: &'a Scene, programs: &mut Programs) -> Result<Self> {
        let mut serving = Self { served: HashSet::new(), missed: Vec::new() };
        for Spanned { value: step, span } in &scene.steps {
            let (id, binds, streams) = match step {
                Step::Draw(draw) => (draw.program, &draw.binds, &draw.vertices.mapped[..]),
                Step::Dispatch(dispatch) => (dispatch.program, &dispatch.binds, &[][..]),
                _ => continue,
            };
            let (declared, resized) = programs.names(span, id, binds)?;
            let attributes = streams.iter().map(|(input, _)| Supply::Attribute(input));
            for supply in attributes.chain(binds.iter().map(Supply::Bind)) {
                let Some(written) = supply.written().filter(|written| !serving.served.contains(written)) else {
                    continue;
                };
                if resized.iter().chain([&declared]).any(|names| supply.serves(names)) {
                    serving.served.insert(written);
                } else {
                    serving.missed.push((written, supply, Rc::clone(resized.as_ref().unwrap_or(&declared))));
                }
            }
        }
        serving.missed.retain(|(written, ..)| !serving.served.contains(written));
        Ok(serving)
    }

    /// Forgets what serves another case of the same file.
    pub fn excuse(&mut self, sibling: &Serving) {
        self.missed.retain(|(written, ..)| !sibling.served.contains(written));
    }

    pub fn is_complete(&self) -> bool {
        self.missed.is_empty()
    }

    /// Refuses the first that serves nothing.
    pub fn require(&self) -> Result<()> {
        self.missed.first().map_or(Ok(()), |(_, supply, names)| Err(supply.error(names).into()))
    }
}

impl Supply<'_> {
    /// `None` if it need serve nothing.
    fn written(self) -> Option<Written> {
        match self {
            Self::Bind(Bind { optional: true, .. }) => None,
            Self::Bind(bind) => Some(Written::new(
                &bind.span,
                match &bind.target {
                    BindTarget::Name(path) => path.clone(),
                    BindTarget::Slot { set, binding, ty: None } => format!("{set}:{binding}"),
                    BindTarget::PushConstants => "push_constants".into(),
                    BindTarget::Constant(_, id) => format!("constant:{id}"),
                    BindTarget::Slot { .. } | BindTarget::Unit(..) | BindTarget::PushAddress(_) => return None,
                },
            )),
            Self::Attribute(input) => match &input.value {
                Input::Name { name, column, optional: false } => {
                    Some(Written::new(&input.span, format!("{name} {column}")))
                }
                Input::Name { .. } | Input::Location(_) => None,
            },
        }
    }

    fn serves(self, names: &Names) -> bool {
        let reflection = names.reflection();
        match self {
            Self::Bind(bind) => serves(bind, names),
            Self::Attribute(input) => {
                attributes::location_of(input, &slots(reflection.attributes()).collect::<Vec<_>>()).is_some()
            }
        }
    }

    fn error(self, names: &Names) -> Diagnostic {
        match self {
            Self::Bind(bind) => unserved(bind, names),
            Self::Attribute(input) => attributes::missing(input, names.reflection()),
        }
    }
}

/// Whether a program has what a bind sets. A script may also fill a binding or a unit that it does not use.
pub(super) fn serves(bind: &Bind, names: &Names) -> bool {
    let reflection = names.reflection();
    match bind.target {
        BindTarget::Name(ref path) => names.find(&bind.span, path).is_ok_and(|found| !found.is_empty()),
        BindTarget::Slot { set, binding, ty: None } => {
            reflection.resources.iter().any(|resource| (resource.set, resource.binding) == (set, binding))
        }
        BindTarget::PushConstants | BindTarget::PushAddress(_) => !reflection.push_constants.is_empty(),
        BindTarget::Constant(_, id) => reflection.specialization_constants.iter().any(|known| known.id == id),
        BindTarget::Slot { .. } | BindTarget::Unit(..) => true,
    }
}

fn unserved(Bind { target, span, .. }: &Bind, names: &Names) -> Diagnostic {
    match target {
        BindTarget::Name(path) => names.find(span, path).err().unwrap_or_else(|| names.missing(span, path)),
        BindTarget::Slot { set, binding, .. } => {
            span.error(format!("the program has nothing at set {set}, binding {binding}"))
        }
        BindTarget::PushConstants | BindTarget::PushAddress(_) => span.error("the program has no push constants"),
        BindTarget::Constant(_, id) => {
            span.error(format!("the program has no specialization constant with the id {id}"))
        }
        BindTarget::Unit(_, unit) => span.error(format!("the program uses no unit {unit}")),
    }
}
