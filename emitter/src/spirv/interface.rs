//! Reads the inputs, outputs and built-ins of an entry point.

use std::collections::{BTreeSet, HashSet};

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::Reader;
use super::index::{EntryPoint, Global};
use crate::Diagnostic;
use crate::reflection::{Location, StageInterface, Variable};

impl Reader<'_> {
    /// The variables with locations, and the built-ins that the code refers to.
    pub(super) fn interface(&mut self, entry: &EntryPoint<'_>) -> Result<(StageInterface, BTreeSet<u32>), Diagnostic> {
        let listed: HashSet<u32> = entry.interface.iter().copied().collect();
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        let mut built_ins = BTreeSet::new();
        for &global in self.index.globals.iter().filter(|global| listed.contains(&global.id)) {
            match global.class {
                StorageClass::Input => self.add(global, &mut inputs, &mut built_ins)?,
                StorageClass::Output => self.add(global, &mut outputs, &mut built_ins)?,
                _ => {}
            }
        }
        // Compilers declare variables in order of first use, so locations are the only stable order.
        for variables in [&mut inputs, &mut outputs] {
            variables.sort_by_key(|variable| (variable.location, variable.component, variable.index));
        }
        Ok((
            StageInterface { stage: self.stage, entry_point: entry.name.clone(), inputs, outputs, work_group: None },
            built_ins,
        ))
    }

    fn add(
        &mut self,
        global: Global,
        variables: &mut Vec<Variable>,
        built_ins: &mut BTreeSet<u32>,
    ) -> Result<(), Diagnostic> {
        let index = self.index;
        let own = |decoration| index.decoration(global.id, None, decoration);
        let used = self.usage.of(global.id).is_some();
        if let Some(built_in) = own(Decoration::BuiltIn) {
            built_ins.extend(used.then_some(built_in));
            return Ok(());
        }
        let (inner, _) = self.types.without_arrays(global.ty)?;
        let patch = own(Decoration::Patch).is_some() || index.has(inner, Some(0), Decoration::Patch);
        let per_vertex = (self.stage.has_vertex_arrays(global.class == StorageClass::Input) && !patch)
            || own(Decoration::PerVertexKHR).is_some();
        let ty = self.types.array(global.ty)?.filter(|_| per_vertex).map_or(global.ty, |(element, _)| element);
        let is_block = index.has(inner, None, Decoration::Block) || own(Decoration::Location).is_none();
        let definition = index.definition(ty)?;
        if !is_block || definition.op() != Op::TypeStruct {
            let name = index.name(if index.has(inner, None, Decoration::Block) { inner } else { global.id }, None);
            let location = own(Decoration::Location).or_else(|| index.decoration(inner, Some(0), Decoration::Location));
            variables.push(Variable {
                location: Location(location.ok_or_else(|| no_location(&name))?),
                name,
                ty: self.types.expand(ty, 0)?,
                component: own(Decoration::Component).unwrap_or(0),
                index: own(Decoration::Index).unwrap_or(0),
                patch,
                used,
            });
            return Ok(());
        }
        let members_used = self.usage.members(global.id);
        let mut next = own(Decoration::Location);
        for (at, &member) in (0..).zip(definition.rest(1)) {
            let of_member = |decoration| index.decoration(ty, Some(at), decoration);
            let used = members_used.contains(&[at]);
            let name = match index.name(ty, Some(at)) {
                name if name.is_empty() => name,
                name => format!("{}.{name}", index.name(ty, None)),
            };
            self.types.count_part(&name)?;
            if let Some(built_in) = of_member(Decoration::BuiltIn) {
                built_ins.extend(used.then_some(built_in));
                continue;
            }
            let location = of_member(Decoration::Location).or(next).ok_or_else(|| no_location(&name))?;
            let ty = self.types.expand(member, 1)?;
            next = Some(location.saturating_add(ty.locations()));
            let component = of_member(Decoration::Component).unwrap_or(0);
            variables.push(Variable { name, ty, location: Location(location), component, index: 0, patch, used });
        }
        Ok(())
    }
}

fn no_location(name: &str) -> Diagnostic {
    let which = if name.is_empty() { "an input or output".to_owned() } else { format!("`{name}`") };
    super::malformed(format_args!("{which} has neither a Location nor a BuiltIn decoration"))
}
