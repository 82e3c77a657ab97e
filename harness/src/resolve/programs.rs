//! Keeps the names of each program, as its specialization constants size its arrays.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::binds::{self, Bound, Constants};
use super::names::Names;
use super::{Result, unset};
use crate::emitter::reflection::{Dialect, PushConstants, Reflection, Resource};
use crate::emitter::source::Span;
use crate::emitter::spirv::{self, StageReflection};
use crate::emitter::{Module, Program};
use crate::scene::{Bind, BindTarget, ProgramId, Scene, Strictness, UnsetInputs};

pub(super) struct Programs<'p> {
    scene: &'p Scene,
    compiled: &'p [Option<Arc<Program>>],
    as_declared: HashMap<ProgramId, Rc<Names>>,
    /// `None` where the constants change no size.
    as_specialized: HashMap<(ProgramId, Constants), Option<Rc<Names>>>,
}

impl<'p> Programs<'p> {
    pub fn new(scene: &'p Scene, compiled: &'p [Option<Arc<Program>>]) -> Self {
        Self { scene, compiled, as_declared: HashMap::new(), as_specialized: HashMap::new() }
    }

    pub fn compiled(&self, span: &Span, id: ProgramId) -> Result<&'p Arc<Program>> {
        Ok(self.compiled[id.0].as_ref().ok_or_else(|| span.error("this uses a program that must not compile"))?)
    }

    /// A program's names as it declares them, and as the constants among `binds` resize its arrays, if they do.
    pub fn names(&mut self, span: &Span, id: ProgramId, binds: &[Bind]) -> Result<(Rc<Names>, Option<Rc<Names>>)> {
        let program = self.compiled(span, id)?;
        let naming = self.scene.rules.naming;
        let declared = Rc::clone(self.as_declared.entry(id).or_insert_with(|| Rc::new(Names::new(program, naming))));
        let resized = self.resized(id, &declared, binds)?;
        Ok((declared, resized))
    }

    /// Applies a step's binds, and gives the names that they were held to.
    pub fn bind<'a>(&mut self, span: &Span, id: ProgramId, binds: &'a [Bind]) -> Result<(Rc<Names>, Bound<'a>)> {
        let scene = self.scene;
        let (declared, resized) = self.names(span, id, binds)?;
        let bind_to = |names: Rc<Names>| {
            let bound = binds::apply(scene, &names, binds)?;
            if scene.rules.unset == UnsetInputs::Refused {
                unset::require_members(span, &names, &bound)?;
            }
            Ok((names, bound))
        };
        match resized {
            None => bind_to(declared),
            Some(resized) if outgrows(resized.reflection(), declared.reflection()) => bind_to(resized),
            // An array that has shrunk may still be given all that it declares.
            Some(resized) => bind_to(resized).or_else(|refusal| bind_to(declared).map_err(|_| refusal)),
        }
    }

    /// The names of a program whose arrays the constants among `binds` give other sizes.
    fn resized(&mut self, id: ProgramId, declared: &Names, binds: &[Bind]) -> Result<Option<Rc<Names>>> {
        let reflection = declared.reflection();
        let rules = self.scene.rules;
        // A script states the sizes of what it binds.
        if rules.strictness != Strictness::Strict
            || reflection.dialect != Dialect::Vulkan
            || reflection.specialization_constants.is_empty()
        {
            return Ok(None);
        }
        let is_constant = |bind: &&Bind| match &bind.target {
            BindTarget::Name(name) => reflection.specialization_constants.iter().any(|known| known.name == *name),
            target => matches!(target, BindTarget::Constant(..)),
        };
        let constants = binds::apply(self.scene, declared, binds.iter().filter(is_constant))?.constants;
        if constants.is_empty() {
            return Ok(None);
        }
        let names = self.as_specialized.entry((id, constants)).or_insert_with_key(|(_, constants)| {
            let program = &declared.program;
            let stages = program.modules.iter().map(|module| specialized(module, constants));
            let stages: Vec<_> = stages.collect::<Option<_>>()?;
            let Reflection { resources, push_constants, .. } = spirv::merge(&reflection.program, &stages);
            let resized = Reflection { resources, push_constants, ..reflection.clone() };
            (outgrows(&resized, reflection) || outgrows(reflection, &resized)).then(|| {
                let program = Arc::new(Program { reflection: resized, ..Program::clone(program) });
                Rc::new(Names::new(&program, rules.naming).with_stages(stages))
            })
        });
        Ok(names.clone())
    }
}

/// A module with these constants in place. `None` if they make it unreadable, which is the
/// validation layer's to report.
pub fn specialized(module: &Module, constants: &Constants) -> Option<StageReflection> {
    let bits = |id| {
        let bytes = constants.get(&(module.stage, id))?;
        Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    spirv::read(&spirv::specialize(&module.spirv, bits).ok()?, module.stage, &module.entry_point).ok()
}

/// Whether an input of one reflection is larger than its counterpart in another.
fn outgrows(larger: &Reflection, smaller: &Reflection) -> bool {
    let size = |resource: &Resource| resource.kind.block().map_or(0, |block| block.size);
    let fits = |found: &Resource| {
        let mut here = smaller.resources.iter().filter(|own| (own.set, own.binding) == (found.set, found.binding));
        here.any(|own| own.count() >= found.count() && size(own) >= size(found))
    };
    let is_pushed = |found: &PushConstants| smaller.push_constants.iter().any(|own| own.block.size >= found.block.size);
    !larger.resources.iter().all(fits) || !larger.push_constants.iter().all(is_pushed)
}
