//! Reads `[[structure.NAME]]`: the instances of an acceleration structure.

use std::collections::HashMap;

use ash::vk::{GeometryFlagsKHR as GeometryFlags, GeometryInstanceFlagsKHR as InstanceFlags};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::de::DeValue;

use super::Builder;
use super::matrix::Matrix;
use super::table::{Raw, Table};
use super::values::{At, List};
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{BottomLevel, BottomLevelId, Geometry, Instance, Primitives, TopLevel, Value};

#[derive(Deserialize, JsonSchema)]
pub(super) struct InstanceKeys {
    /// In place of `mesh`, bounds for an intersection shader: the least corner of each, then the greatest.
    boxes: Option<At<Vec<List<f32, 6>>>>,
    /// Where it stands in the world.
    transform: Option<At<Matrix>>,
    /// `gl_InstanceCustomIndexEXT`; 0 by default.
    #[serde(default)]
    index: u32,
    /// A ray sees it if their masks share a bit; 255 by default.
    mask: Option<u8>,
    /// Its first hit group; 0 by default.
    #[serde(default)]
    hit_group: u32,
    /// `false` lets any-hit shaders and ray queries turn a hit down.
    opaque: Option<bool>,
    /// Rays that cull a side still hit it.
    #[serde(default)]
    two_sided: bool,
    /// Front and back change places.
    #[serde(default)]
    flip_facing: bool,
}

/// Binds an acceleration structure.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NamedStructure {
    /// A `[[structure.NAME]]` of this scene.
    pub structure: At<String>,
}

/// The bottom levels so far, by the text of their geometries.
type BottomLevels = HashMap<String, BottomLevelId>;

impl Builder<'_> {
    pub(super) fn read_structures(&mut self, structures: Vec<(Span, String, Raw)>) -> Result<(), Diagnostic> {
        let mut known = BottomLevels::new();
        for (span, name, raw) in structures {
            let mut instances = Vec::new();
            for table in one_or_more(raw) {
                let rounds = self.rounds(Table::new(self.file, table)?)?;
                for index in 0..rounds.count {
                    let table = self.round(&rounds, index)?;
                    self.spend_on_draw(&span, size_of::<Spanned<Instance>>())?;
                    instances.push(self.instance(&name, table, &mut known)?);
                }
            }
            let id = self.scene.add_top_level(span.with(TopLevel { name: name.clone(), instances }));
            self.structures.insert(name, id);
        }
        Ok(())
    }

    fn instance(
        &mut self,
        name: &str,
        mut table: Table,
        known: &mut BottomLevels,
    ) -> Result<Spanned<Instance>, Diagnostic> {
        let keys: InstanceKeys = table.take()?;
        let meshes = table.raw("mesh");
        let span = table.finish()?;
        let flags = if keys.opaque == Some(false) {
            GeometryFlags::NO_DUPLICATE_ANY_HIT_INVOCATION
        } else {
            GeometryFlags::OPAQUE
        };
        let geometries = match (meshes, &keys.boxes) {
            (Some(meshes), None) => one_or_more(meshes).into_iter().map(|mesh| self.triangles(mesh, flags)).collect(),
            (None, Some(boxes)) => self.boxes(boxes, flags).map(|geometry| vec![geometry]),
            _ => Err(span.error("an instance takes either a `mesh` or `boxes`")),
        }?;
        let bottom_level = *known
            .entry(format!("{geometries:?}"))
            .or_insert_with(|| self.scene.add_bottom_level(span.with(BottomLevel { name: name.into(), geometries })));

        let mut instance = Instance { custom_index: keys.index, hit_group: keys.hit_group, ..bottom_level.into() };
        instance.mask = keys.mask.unwrap_or(instance.mask);
        if let Some(transform) = &keys.transform {
            instance.transform = self.upper_rows(transform)?;
        }
        if keys.two_sided {
            instance.flags |= InstanceFlags::TRIANGLE_FACING_CULL_DISABLE;
        }
        if keys.flip_facing {
            instance.flags |= InstanceFlags::TRIANGLE_FLIP_FACING;
        }
        Ok(span.with(instance))
    }

    fn triangles(&mut self, raw: Raw, flags: GeometryFlags) -> Result<Geometry, Diagnostic> {
        let span = self.file.span(raw.span());
        let mesh = self.mesh(raw)?;
        let positions = mesh.stream("position");
        let positions = positions.ok_or_else(|| span.error("this mesh has no stream `position`"))?.clone();
        if mesh.count == 0 || !mesh.count.is_multiple_of(3) {
            return Err(
                span.error(format!("a structure takes a list of triangles, and this mesh has {} corners", mesh.count))
            );
        }
        Ok(Geometry {
            primitives: Primitives::Triangles { positions, indices: mesh.indices },
            count: mesh.count / 3,
            flags,
        })
    }

    fn boxes(&mut self, boxes: &At<Vec<List<f32, 6>>>, flags: GeometryFlags) -> Result<Geometry, Diagnostic> {
        let span = self.span(boxes);
        let is_ordered = |List(bounds): &List<f32, 6>| (0..3).all(|axis| bounds[axis] <= bounds[axis + 3]);
        if boxes.is_empty() || !boxes.iter().all(is_ordered) {
            return Err(span.error("give one or more boxes, each as its least corner and then its greatest"));
        }
        let bytes = boxes.iter().flat_map(|List(bounds)| bounds).flat_map(|bound| bound.to_le_bytes()).collect();
        let buffer = self.add_buffer(&span, "boxes", bytes)?;
        Ok(Geometry { primitives: Primitives::Boxes(buffer), count: boxes.len() as u32, flags })
    }

    fn upper_rows(&self, transform: &At<Matrix>) -> Result<[f32; 12], Diagnostic> {
        let span = self.span(transform);
        let affine = match transform.value(&span, self.size)? {
            Value::Matrix { vulkan, .. } => Some(glam::DMat4::from_cols_array(&vulkan)),
            _ => None,
        };
        let affine =
            affine.filter(|matrix| matrix.row(3).abs_diff_eq(glam::DVec4::W, 1e-9) && matrix.determinant() != 0.0);
        let rows =
            affine.ok_or_else(|| span.error("the transform of an instance needs an inverse, and no perspective"))?;
        let rows = rows.transpose().as_mat4().to_cols_array();
        Ok(std::array::from_fn(|index| rows[index]))
    }
}

/// The items of a list, or else the one value.
fn one_or_more(raw: Raw) -> Vec<Raw> {
    if let DeValue::Array(items) = raw.get_ref() { items.to_vec() } else { vec![raw] }
}
