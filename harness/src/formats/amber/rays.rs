//! The shader groups, binding tables and libraries of a ray-tracing pipeline, and the tables that a `RUN` picks.
//!
//! A library's shaders are compiled into each pipeline that uses it.

use ash::vk;

use super::model::{Attached, Group, Pipeline};
use super::{Script, structure};
use crate::emitter::reflection::{PipelineKind, Stage};
use crate::formats::script::{Result, Words, check_bindings, invalid, unsupported};
use crate::scene::{HitGroup, RayTables};

pub(super) const CONTENTS: [&str; 7] = [
    "FLAGS",
    "MAX_RAY_HIT_ATTRIBUTE_SIZE",
    "MAX_RAY_PAYLOAD_SIZE",
    "MAX_RAY_RECURSION_DEPTH",
    "SHADER_BINDING_TABLE",
    "SHADER_GROUP",
    "USE_LIBRARY",
];

const LIBRARY: u32 = vk::PipelineCreateFlags::LIBRARY_KHR.as_raw();

fn is_for_hits(stage: Stage) -> bool {
    HitGroup::default().shader_mut(stage).is_some()
}

impl Script<'_> {
    /// Takes the rest of one of [`CONTENTS`].
    pub(super) fn ray_command(&self, command: &str, pipeline: &mut Pipeline, words: &mut Words) -> Result<()> {
        if pipeline.kind != PipelineKind::RayTracing {
            return words.fail("this is only for a ray-tracing pipeline");
        }
        match command {
            "SHADER_GROUP" => self.group(pipeline, words)?,
            "SHADER_BINDING_TABLE" => table(pipeline, words)?,
            "USE_LIBRARY" => {
                while words.peek().is_some() {
                    use_library(pipeline, &self.pipelines.items[self.pipelines.find(words)?], words)?;
                }
            }
            "FLAGS" => match structure::flags(words, &[("LIBRARY", LIBRARY)])? {
                0 => {}
                LIBRARY => pipeline.rays.is_library = true,
                _ => return unsupported(&words.statement(), "pipeline flags other than `LIBRARY`"),
            },
            "MAX_RAY_RECURSION_DEPTH" => pipeline.rays.depth = Some(words.integer()?),
            // The two sizes tell the driver how libraries meet.
            _ => _ = words.integer::<u32>()?,
        }
        Ok(())
    }

    fn group(&self, pipeline: &mut Pipeline, words: &mut Words) -> Result<()> {
        let name = words.word("a name for the group")?;
        if pipeline.rays.groups.contains_key(name) {
            return words.fail(format!("there is already a group named `{name}`"));
        }
        let mut group = Group::new();
        while group.is_empty() || words.peek().is_some() {
            let shader = self.shaders.find(words)?;
            let stage = self.shaders.items[shader].stage.filter(|stage| stage.pipeline() == PipelineKind::RayTracing);
            let Some(stage) = stage else { return words.fail("this is not a ray-tracing shader") };
            if !group.keys().all(|&other| other != stage && is_for_hits(other) && is_for_hits(stage)) {
                return words.fail("a group is one general shader, or hit shaders of different stages");
            }
            group.insert(stage, shader);
            if pipeline.stages.iter().all(|attached| attached.shader != shader) {
                pipeline.attach(Attached::new(stage, shader));
            }
        }
        pipeline.rays.groups.insert(name.into(), group);
        Ok(())
    }
}

fn use_library(pipeline: &mut Pipeline, library: &Pipeline, words: &Words) -> Result<()> {
    if !library.rays.is_library {
        return words.fail("this pipeline has no `FLAGS LIBRARY`");
    }
    library.stages.iter().for_each(|attached| pipeline.attach(attached.clone()));
    for (name, group) in &library.rays.groups {
        pipeline.rays.groups.entry(name.clone()).or_insert_with(|| group.clone());
    }
    check_bindings(&words.here(), pipeline.binding_count())
}

fn table(pipeline: &mut Pipeline, words: &mut Words) -> Result<()> {
    let name = words.word("a name for the table")?;
    if pipeline.rays.tables.contains_key(name) {
        return words.fail(format!("there is already a table named `{name}`"));
    }
    let opened = words.statement();
    let groups = &pipeline.rays.groups;
    let mut records = Vec::new();
    while let Some(group) = words.in_block(&opened)? {
        records.push(groups.get(group).ok_or_else(|| words.unknown("shader group", groups.keys()))?.clone());
        check_bindings(&opened, records.len())?;
    }
    pipeline.rays.tables.insert(name.into(), records);
    Ok(())
}

/// Takes the tables that a `RUN` names.
pub(super) fn tables(pipeline: &Pipeline, words: &mut Words) -> Result<RayTables> {
    if pipeline.rays.is_library {
        return words.fail("a library cannot be run");
    }
    let shares_stage = |a: &Attached| pipeline.stages.iter().any(|b| a.stage == b.stage && a.shader != b.shader);
    if pipeline.stages.iter().any(|attached| !attached.constants.is_empty() && shares_stage(attached)) {
        return unsupported(&pipeline.span, "`SPECIALIZE` on one of several shaders of a stage");
    }
    let mut tables = RayTables { depth: Some(pipeline.rays.depth.unwrap_or(1)), ..RayTables::default() };
    let mut generation = Vec::new();
    while words.peek().is_some() && !words.at_number() {
        match words.word("a kind of table")? {
            "RAYGEN" => generation = general_records(pipeline, Stage::RayGeneration, words)?,
            "MISS" => tables.miss = general_records(pipeline, Stage::Miss, words)?,
            "CALL" => tables.callable = general_records(pipeline, Stage::Callable, words)?,
            "HIT" => tables.hit = hit_records(pipeline, words)?,
            _ => return Err(words.unknown("kind of table", ["RAYGEN", "MISS", "HIT", "CALL"])),
        }
    }
    match generation[..] {
        [generation] => Ok(RayTables { generation, ..tables }),
        _ => invalid(&words.statement(), "this needs a `RAYGEN` table with one group"),
    }
}

/// Takes the name of a table.
fn records<'p>(pipeline: &'p Pipeline, words: &mut Words) -> Result<&'p [Group]> {
    let tables = &pipeline.rays.tables;
    Ok(tables.get(words.word("the name of a table")?).ok_or_else(|| words.unknown("table", tables.keys()))?)
}

/// Where a shader comes among the pipeline's shaders of its stage.
fn number_of(pipeline: &Pipeline, stage: Stage, shader: usize) -> Option<usize> {
    pipeline.stages.iter().filter(|attached| attached.stage == stage).position(|attached| attached.shader == shader)
}

fn general_records(pipeline: &Pipeline, stage: Stage, words: &mut Words) -> Result<Vec<usize>> {
    let number = |group: &Group| number_of(pipeline, stage, *group.get(&stage)?);
    let numbers: Option<_> = records(pipeline, words)?.iter().map(number).collect();
    numbers.map_or_else(|| words.fail(format!("each group of this table must be a {stage} shader")), Ok)
}

fn hit_records(pipeline: &Pipeline, words: &mut Words) -> Result<Vec<HitGroup>> {
    let hit_group = |group: &Group| {
        let mut hit = HitGroup::default();
        for (&stage, &shader) in group {
            *hit.shader_mut(stage)? = number_of(pipeline, stage, shader);
        }
        Some(hit)
    };
    let groups: Option<_> = records(pipeline, words)?.iter().map(hit_group).collect();
    groups.map_or_else(|| words.fail("each group of this table must hold hit shaders"), Ok)
}
