//! Finds what a name or path in a scene refers to in a program.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::members::{Part, Position};
use crate::emitter::reflection::{Block, Reflection, Resource, Stage};
use crate::emitter::source::Span;
use crate::emitter::spirv::{self, StageReflection};
use crate::emitter::{Diagnostic, Program};
use crate::scene::Naming;

/// Elements of an array past this many get no entry of their own.
const MOST_ELEMENTS: u32 = 4096;

/// A block that holds members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// An index into the reflection's resources, and an element of that resource.
    Resource(usize, u32),
    /// An index into the reflection's push constants.
    Push(usize),
}

impl Holder {
    pub fn block(self, reflection: &Reflection) -> Option<&Block> {
        match self {
            Self::Resource(index, _) => reflection.resources[index].kind.block(),
            Self::Push(index) => Some(&reflection.push_constants[index].block),
        }
    }
}

/// What a name refers to.
#[derive(Clone, Debug)]
pub(super) enum Referent<M> {
    /// An index into the reflection's resources; one element of it, or all.
    Resource(usize, Option<u32>),
    /// An index into the reflection's specialization constants.
    Constant(usize),
    /// A member of a block, or a part of one.
    Member(Holder, M),
}

type Table = HashMap<String, Vec<Referent<Position>>>;

/// A program, and every name by which a scene may address its inputs.
pub(super) struct Names {
    pub program: Arc<Program>,
    /// Names as the shader writes them, and members after the name of their block.
    exact: Table,
    /// Members of blocks that have an instance name, without it.
    short: Table,
    stages: OnceCell<Vec<StageReflection>>,
    /// The stages whose matrices SPIR-V has transposed.
    transposing: OnceCell<Vec<Stage>>,
}

impl Names {
    pub fn new(program: &Arc<Program>, naming: Naming) -> Self {
        let reflection = &program.reflection;
        let mut names = Self {
            program: Arc::clone(program),
            exact: Table::new(),
            short: Table::new(),
            stages: OnceCell::new(),
            transposing: OnceCell::new(),
        };
        for (index, resource) in reflection.resources.iter().enumerate() {
            let own = name_and_instance(&resource.name, &resource.instance);
            names.add(&own, &Referent::Resource(index, None));
            if resource.array.is_empty() {
                names.add_members(reflection, Holder::Resource(index, 0), &own, resource.instance.is_some());
                continue;
            }
            for element in 0..resource.count().min(MOST_ELEMENTS) {
                let named = |name: &String| Resource { name: name.clone(), ..resource.clone() }.element_name(element);
                let mut indexed: Vec<_> = own.iter().map(named).collect();
                if naming == Naming::OpenGl && resource.kind.block().is_some() {
                    // piglit counts the blocks of an array of arrays with one index.
                    indexed.push(format!("{}[{element}]", resource.name));
                }
                names.add(&indexed, &Referent::Resource(index, Some(element)));
                if naming == Naming::OpenGl && element == 0 {
                    indexed.push(resource.name.clone());
                }
                names.add_members(reflection, Holder::Resource(index, element), &indexed, true);
            }
        }
        for (index, push) in reflection.push_constants.iter().enumerate() {
            let own = name_and_instance(&push.name, &push.instance);
            names.add_members(reflection, Holder::Push(index), &own, push.instance.is_some());
        }
        for (index, constant) in reflection.specialization_constants.iter().enumerate() {
            names.add(std::slice::from_ref(&constant.name), &Referent::Constant(index));
        }
        names
    }

    /// The same, for a program whose modules have been read already.
    pub fn with_stages(self, stages: Vec<StageReflection>) -> Self {
        Self { stages: stages.into(), ..self }
    }

    /// Whether a block is declared in HLSL or Slang, whose rows are SPIR-V's columns.
    pub fn is_transposed(&self, holder: Holder) -> bool {
        let Program { reflection, modules, .. } = &*self.program;
        let transposing = self.transposing.get_or_init(|| {
            modules
                .iter()
                .filter(|module| spirv::transposes_matrices(&module.spirv))
                .map(|module| module.stage)
                .collect()
        });
        let stages = match holder {
            Holder::Resource(index, _) => &reflection.resources[index].stages,
            Holder::Push(index) => &reflection.push_constants[index].stages,
        };
        stages.first().is_some_and(|stage| transposing.contains(stage))
    }

    pub fn reflection(&self) -> &Reflection {
        &self.program.reflection
    }

    /// What the SPIR-V of each stage refers to. It is read when first asked for.
    pub fn stages(&self) -> &[StageReflection] {
        let modules = self.program.modules.iter();
        self.stages.get_or_init(|| {
            modules.flat_map(|module| spirv::read(&module.spirv, module.stage, &module.entry_point)).collect()
        })
    }

    fn add(&mut self, names: &[String], referent: &Referent<Position>) {
        for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            if !names[..index].contains(name) {
                self.exact.entry(name.clone()).or_default().push(referent.clone());
            }
        }
    }

    fn add_members(&mut self, reflection: &Reflection, holder: Holder, prefixes: &[String], has_instance: bool) {
        let members = holder.block(reflection).map_or(&[][..], |block| &block.members);
        for (index, member) in members.iter().enumerate().filter(|(_, member)| !member.name.is_empty()) {
            let part = Part::member(members, index);
            let referent = Referent::Member(holder, part.position.clone());
            let long: Vec<_> = prefixes.iter().map(|prefix| format!("{prefix}.{}", member.name)).collect();
            self.add(&long, &referent);
            if let Some(first) = member.uniform_location {
                // OpenGL gives consecutive locations to the elements and fields of a uniform.
                for (location, uniform) in (first..).zip(part.uniforms(MOST_ELEMENTS as usize)) {
                    self.add(&[location.to_string()], &Referent::Member(holder, uniform.position));
                }
            }
            let bare = if has_instance { &mut self.short } else { &mut self.exact };
            bare.entry(member.name.clone()).or_default().push(referent);
        }
    }

    /// What `path` refers to: several things where stages declare the name apart, and none if the program lacks it.
    pub fn find(&self, span: &Span, path: &str) -> Result<Vec<Referent<Part<'_>>>, Diagnostic> {
        let ends = std::iter::once(path.len()).chain(path.rmatch_indices(['.', '[']).map(|(end, _)| end));
        let heads = [&self.exact, &self.short].into_iter().flat_map(|map| ends.clone().map(move |end| (map, end)));
        for (map, end) in heads {
            let Some(referents) = map.get(&path[..end]) else { continue };
            let found = self.follow(span, path, referents, &path[end..])?;
            if std::ptr::eq(map, &self.short) && self.are_unrelated(&found) {
                return Err(span
                    .error(format!("several blocks have a member `{path}`"))
                    .help("put the block's name and a dot before it"));
            }
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// Follows the `rest` of a path. One stage may declare less of a struct than another, so one success will do.
    fn follow(
        &self,
        span: &Span,
        path: &str,
        referents: &[Referent<Position>],
        rest: &str,
    ) -> Result<Vec<Referent<Part<'_>>>, Diagnostic> {
        let mut found = Vec::new();
        let mut failure = None;
        for referent in referents {
            match *referent {
                Referent::Member(holder, ref position) => {
                    let Some(block) = holder.block(self.reflection()) else { continue };
                    match Part::at(block, position).follow(rest) {
                        Ok(part) => found.push(Referent::Member(holder, part)),
                        Err(bad) => failure = failure.or(Some(bad)),
                    }
                }
                Referent::Resource(index, element) if rest.is_empty() => found.push(Referent::Resource(index, element)),
                Referent::Resource(index, None) => {
                    let element = element_of(&self.reflection().resources[index], rest);
                    found.extend(element.map(|element| Referent::Resource(index, Some(element))));
                }
                Referent::Constant(index) if rest.is_empty() => found.push(Referent::Constant(index)),
                Referent::Resource(..) | Referent::Constant(_) => {}
            }
        }
        match failure {
            Some(bad) if found.is_empty() => {
                let last = path.rsplit('.').next().unwrap_or(path);
                Err(span.error(format!("`{path}`: {}", bad.fault)).suggest(last, bad.fields))
            }
            _ => Ok(found),
        }
    }

    /// Whether members lie in different memory.
    fn are_unrelated(&self, members: &[Referent<Part>]) -> bool {
        let memory = |referent: &Referent<Part>| match referent {
            Referent::Member(Holder::Resource(index, element), _) => {
                let resource = &self.reflection().resources[*index];
                Some((resource.set, resource.binding, *element))
            }
            _ => None,
        };
        members.windows(2).any(|pair| memory(&pair[0]) != memory(&pair[1]))
    }

    /// The error for a path that [`find`](Self::find) does not know.
    pub fn missing(&self, span: &Span, path: &str) -> Diagnostic {
        let mut known: Vec<_> =
            self.exact.keys().chain(self.short.keys()).filter(|name| !name.starts_with(Resource::GLOBALS)).collect();
        known.sort_by_key(|name| (name.contains(['.', '[']), *name));
        span.error(format!("the program `{}` has no input `{path}`", self.reflection().program)).suggest(path, known)
    }
}

fn name_and_instance(name: &str, instance: &Option<String>) -> Vec<String> {
    std::iter::once(name.to_owned()).chain(instance.clone()).collect()
}

/// The element that `[N]` picks of a long array, or of one whose size is left to run time.
fn element_of(resource: &Resource, index: &str) -> Option<u32> {
    let element = index.strip_prefix('[')?.strip_suffix(']')?.trim().parse().ok()?;
    matches!(resource.array[..], [length] if length == 0 || element < length).then_some(element)
}
