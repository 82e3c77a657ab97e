//! Reads `dispatch`, and the passes of compute and ray-tracing programs.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::buffer::BufferPlace;
use super::program::ProgramKeys;
use super::table::Table;
use super::values::{At, Either, OrTable};
use crate::emitter::reflection::{PipelineKind, Stage};
use crate::emitter::source::Span;
use crate::emitter::{Diagnostic, ProgramSource, StageSource};
use crate::scene::{Address, Dispatch, HitGroup, ProgramId, RayTables, Step};

/// Counts in x, y and z, or the buffer that holds them.
pub(super) type Groups = At<OrTable<Vec<u32>, BufferPlace>>;

#[derive(Deserialize)]
struct DispatchKey {
    dispatch: Groups,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct RayKeys {
    /// The hit groups of a ray-tracing program, each a list of its files or entry points.
    hit_groups: Option<Vec<Vec<At<String>>>>,
    /// How deep its rays nest; by default as deep as the device allows.
    ray_depth: Option<u32>,
}

impl Builder<'_> {
    /// The counts of a `dispatch`, and the place of those that replace them.
    pub(super) fn groups(&self, key: &Groups) -> Result<([u32; 3], Option<Address>), Diagnostic> {
        match &**key {
            Either::Long(place) => Ok(([1; 3], Some(self.buffer_place(place)?))),
            Either::Short(groups) if (1..=3).contains(&groups.len()) && !groups.contains(&0) => {
                Ok((std::array::from_fn(|axis| groups.get(axis).copied().unwrap_or(1)), None))
            }
            Either::Short(_) => Err(self.span(key).error("`dispatch` is 1 to 3 numbers of workgroups, each above 0")),
        }
    }

    /// Whether a pass that has `dispatch` draws with it.
    pub(super) fn has_mesh_stage(&mut self, table: &Table) -> Result<bool, Diagnostic> {
        let rounds = self.rounds(table.clone())?;
        let mut first = self.round(&rounds, 0)?;
        let program = ProgramKeys::take(&mut first)?;
        let options = self.options(&self.options, &first.take()?);
        let is_of_meshes = |source: &StageSource| matches!(source.stage, Stage::Task | Stage::Mesh);
        Ok(stages_of(&self.source_of(&first.span, &program, options)?).iter().any(is_of_meshes))
    }

    pub(super) fn dispatch_pass(&mut self, mut table: Table) -> Result<(), Diagnostic> {
        let DispatchKey { dispatch } = table.take()?;
        let (groups, indirect) = self.groups(&dispatch)?;
        let program = ProgramKeys::take(&mut table)?;
        let compile = table.take()?;
        let rays = table.take()?;
        let binds = self.binds(&mut table, self.size)?;
        let span = table.finish()?;
        let mut program = self.program(&span, &program, None, self.options(&self.options, &compile))?.id;
        if !self.budget.is_measuring()
            && let Some(tables) = self.ray_tables(&span, program, &rays)?
        {
            program = self.scene.with_tables(program, tables);
        }
        self.current_pass().steps.push(span.with(Step::Dispatch(Dispatch { program, binds, groups, indirect })));
        Ok(())
    }

    /// `None` for a program that traces no rays.
    fn ray_tables(&self, span: &Span, program: ProgramId, keys: &RayKeys) -> Result<Option<RayTables>, Diagnostic> {
        let sources = stages_of(&self.scene[program].source);
        let stages: Vec<_> = sources.iter().map(|source| source.stage).collect();
        if stages.iter().all(|stage| stage.pipeline() != PipelineKind::RayTracing) {
            if keys.hit_groups.is_some() || keys.ray_depth.is_some() {
                return Err(span.error("`hit_groups` and `ray_depth` are for a ray-tracing program"));
            }
            return Ok(None);
        }
        if stages.iter().filter(|stage| **stage == Stage::RayGeneration).count() > 1 {
            return Err(span.error("a pass starts one ray generation shader, and this program has several"));
        }
        let mut tables = RayTables { depth: keys.ray_depth, ..RayTables::in_order(&stages) };
        let shape =
            |group: &HitGroup| [group.intersection, group.any_hit, group.closest_hit].map(|shader| shader.is_some());
        match &keys.hit_groups {
            Some(groups) => {
                tables.hit = groups.iter().map(|names| self.hit_group(sources, names)).collect::<Result<_, _>>()?
            }
            None if tables.hit.first().map(shape) != tables.hit.last().map(shape) => {
                return Err((span.error("it is not clear which of the hit shaders go together"))
                    .help("list them, as in hit_groups = [[\"a.rchit\"], [\"b.rint\", \"b.rchit\"]]"));
            }
            None => {}
        }
        Ok(Some(tables))
    }

    fn hit_group(&self, sources: &[StageSource], names: &[At<String>]) -> Result<HitGroup, Diagnostic> {
        let mut group = HitGroup::default();
        for name in names {
            let span = self.span(name);
            let is_meant = |source: &StageSource| {
                source.entry_point == **name || source.code.path().ends_with(name.trim_start_matches("../"))
            };
            let meant: Vec<_> = sources.iter().enumerate().filter(|(_, source)| is_meant(source)).collect();
            let [(index, source)] = meant[..] else {
                return Err(span.error(format!(
                    "`{}` names {} of the program's shaders, not one",
                    **name,
                    meant.len()
                )));
            };
            let stage = source.stage;
            let slot =
                group.shader_mut(stage).ok_or_else(|| span.error(format!("a hit group has no {stage} shader")))?;
            let number = sources[..index].iter().filter(|earlier| earlier.stage == stage).count();
            if slot.replace(number).is_some() {
                return Err(span.error(format!("this group has a {stage} shader already")));
            }
        }
        Ok(group)
    }
}

fn stages_of(source: &ProgramSource) -> &[StageSource] {
    if let ProgramSource::Stages { stages, .. } = source { stages } else { &[] }
}
