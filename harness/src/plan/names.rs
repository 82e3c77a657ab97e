//! Finds what a name or path in a scene refers to in a program.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::members::Part;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Block, Reflection, Resource};
use crate::emitter::source::Span;
use crate::emitter::spirv::StageReflection;
use crate::scene::Naming;

/// Elements of an array of resources past this many cannot be named one by one.
const MOST_ELEMENTS: u32 = 4096;

/// A block that holds members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    /// An index into the reflection's resources, and an element of that resource.
    Resource(usize, u32),
    /// An index into the reflection's push constants.
    Push(usize),
}

impl Holder {
    pub(crate) fn block(self, reflection: &Reflection) -> Option<&Block> {
        match self {
            Self::Resource(index, _) => reflection.resources[index].kind.block(),
            Self::Push(index) => Some(&reflection.push_constants[index].block),
        }
    }
}

/// What a name refers to.
#[derive(Clone, Debug)]
pub(crate) enum Referent<'a> {
    /// An index into the reflection's resources; one element of it, or all.
    Resource(usize, Option<u32>),
    /// An index into the reflection's specialization constants.
    Constant(usize),
    /// A member of a block, or a part of one.
    Member(Holder, Part<'a>),
}

/// Every name by which a scene may address a program's inputs.
pub(crate) struct Names<'a> {
    reflection: &'a Reflection,
    /// Names as the shader writes them, and members after the name of their block.
    exact: HashMap<String, Vec<Referent<'a>>>,
    /// Members of blocks that have an instance name, without it.
    short: HashMap<String, Vec<Referent<'a>>>,
    /// What the SPIR-V of each stage refers to, read when a step first leaves something unset.
    pub(super) stages: OnceLock<Vec<StageReflection>>,
}

impl<'a> Names<'a> {
    pub(crate) fn new(reflection: &'a Reflection, naming: Naming) -> Self {
        let mut names = Self { reflection, exact: HashMap::new(), short: HashMap::new(), stages: OnceLock::new() };
        for (index, resource) in reflection.resources.iter().enumerate() {
            let own: Vec<_> =
                [Some(&resource.name), resource.instance.as_ref()].into_iter().flatten().cloned().collect();
            names.add(&own, &Referent::Resource(index, None));
            if resource.array.is_empty() {
                names.add_members(Holder::Resource(index, 0), &own, resource.instance.is_some());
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
                names.add_members(Holder::Resource(index, element), &indexed, true);
            }
        }
        for (index, push) in reflection.push_constants.iter().enumerate() {
            let own: Vec<_> = [Some(&push.name), push.instance.as_ref()].into_iter().flatten().cloned().collect();
            names.add_members(Holder::Push(index), &own, push.instance.is_some());
        }
        for (index, constant) in reflection.specialization_constants.iter().enumerate() {
            names.add(std::slice::from_ref(&constant.name), &Referent::Constant(index));
        }
        names
    }

    fn add(&mut self, names: &[String], referent: &Referent<'a>) {
        for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            if !names[..index].contains(name) {
                self.exact.entry(name.clone()).or_default().push(referent.clone());
            }
        }
    }

    fn add_members(&mut self, holder: Holder, prefixes: &[String], has_instance: bool) {
        let members = holder.block(self.reflection).map_or(&[][..], |block| &block.members);
        for (index, member) in members.iter().enumerate().filter(|(_, member)| !member.name.is_empty()) {
            let referent = Referent::Member(holder, Part::member(members, index));
            let long: Vec<_> = prefixes.iter().map(|prefix| format!("{prefix}.{}", member.name)).collect();
            self.add(&long, &referent);
            if let Some(first) = member.uniform_location {
                // OpenGL gives consecutive locations to the elements and fields of a uniform.
                for (location, part) in (first..).zip(Part::member(members, index).uniforms(MOST_ELEMENTS as usize)) {
                    self.add(&[location.to_string()], &Referent::Member(holder, part));
                }
            }
            let bare = if has_instance { &mut self.short } else { &mut self.exact };
            bare.entry(member.name.clone()).or_default().push(referent);
        }
    }

    /// What `path` refers to: several things where stages declare the name apart. `None` if the program lacks it.
    pub(crate) fn find(&self, span: &Span, path: &str) -> Result<Option<Vec<Referent<'a>>>, Diagnostic> {
        let ends = std::iter::once(path.len()).chain(path.rmatch_indices(['.', '[']).map(|(end, _)| end));
        let heads = [&self.exact, &self.short].into_iter().flat_map(|map| ends.clone().map(move |end| (map, end)));
        for (map, end) in heads {
            let Some(referents) = map.get(&path[..end]) else { continue };
            let mut found = Vec::new();
            for referent in referents {
                match referent {
                    Referent::Member(holder, part) => {
                        let part = part.clone().follow(&path[end..]).map_err(|(fault, fields)| {
                            span.error(format!("`{path}`: {fault}"))
                                .suggest(path.rsplit('.').next().unwrap_or(path), fields)
                        })?;
                        found.push(Referent::Member(*holder, part));
                    }
                    _ if end == path.len() => found.push(referent.clone()),
                    _ => {}
                }
            }
            if std::ptr::eq(map, &self.short) && self.are_unrelated(&found) {
                return Err(span
                    .error(format!("several blocks have a member `{path}`"))
                    .help("put the block's name and a dot before it"));
            }
            if !found.is_empty() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Whether members lie in different memory.
    fn are_unrelated(&self, members: &[Referent]) -> bool {
        let memory = |referent: &Referent| match referent {
            Referent::Member(Holder::Resource(index, element), _) => {
                Some((self.reflection.resources[*index].set, self.reflection.resources[*index].binding, *element))
            }
            _ => None,
        };
        members.windows(2).any(|pair| memory(&pair[0]) != memory(&pair[1]))
    }

    /// The error for a path that [`find`](Self::find) does not know.
    pub(crate) fn missing(&self, span: &Span, path: &str) -> Diagnostic {
        let mut known: Vec<_> =
            self.exact.keys().chain(self.short.keys()).filter(|name| !name.starts_with(Resource::GLOBALS)).collect();
        known.sort_by_key(|name| (name.contains(['.', '[']), *name));
        span.error(format!("the program `{}` has no input `{path}`", self.reflection.program)).suggest(path, known)
    }
}
