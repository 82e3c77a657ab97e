//! Walks a glTF file's nodes, and finds where each primitive stands.

use glam::{Mat4, Quat, Vec3};
use gltf::json::mesh::Primitive;
use gltf::json::{Index, Mesh, Node};

use super::document::Gltf;
use crate::assets::check_unpacked;
use crate::assets::mesh::selection::{Selection, check_name};
use crate::emitter::Diagnostic;

/// A primitive in its place.
pub(super) struct Placed<'a> {
    pub primitive: &'a Primitive,
    pub transform: Mat4,
    /// Of its morph targets.
    pub weights: &'a [f32],
}

impl Gltf {
    /// The selected primitives of the default scene, in the order of its nodes. A part may lie in any scene, or none.
    pub(super) fn placed(&self, selection: &Selection) -> Result<Vec<Placed<'_>>, Diagnostic> {
        let root = &self.root;
        let node_names = root.nodes.iter().map(|node| &node.name);
        let parts = node_names.chain(root.meshes.iter().map(|mesh| &mesh.name));
        check_name(selection.part, "node or mesh", parts.filter_map(Option::as_deref))?;
        check_name(selection.material, "material", root.materials.iter().filter_map(|it| it.name.as_deref()))?;
        let is_part = |name: &Option<String>| selection.part.is_none() || name.as_deref() == selection.part;

        let mut placed = Vec::new();
        if root.nodes.is_empty() || !root.nodes.iter().any(|node| is_part(&node.name)) {
            for mesh in root.meshes.iter().filter(|mesh| is_part(&mesh.name)) {
                self.place(mesh, None, Mat4::IDENTITY, selection, &mut placed)?;
            }
            return Ok(placed);
        }
        let mut is_seen = vec![false; root.nodes.len()];
        let mut open: Vec<_> =
            self.top_nodes(selection)?.into_iter().rev().map(|it| (it, Mat4::IDENTITY, false)).collect();
        while let Some((index, above, is_in_part)) = open.pop() {
            let node = self.get(index)?;
            if std::mem::replace(&mut is_seen[index.value()], true) {
                return Err(Diagnostic::new(format!("node {index} has two parents, or lies below itself")));
            }
            let transform = above * own_transform(node);
            let is_in_part = is_in_part || is_part(&node.name);
            if let Some(mesh) = node.mesh.filter(|_| is_in_part) {
                // Only its joints move a skinned mesh.
                let transform = if selection.is_local || node.skin.is_some() { Mat4::IDENTITY } else { transform };
                self.place(self.get(mesh)?, node.weights.as_deref(), transform, selection, &mut placed)?;
            }
            open.extend(node.children.iter().flatten().rev().map(|&child| (child, transform, is_in_part)));
        }
        Ok(placed)
    }

    fn top_nodes(&self, selection: &Selection) -> Result<Vec<Index<Node>>, Diagnostic> {
        if selection.part.is_none() && !self.root.scenes.is_empty() {
            return Ok(self.get(self.root.scene.unwrap_or(Index::new(0)))?.nodes.clone());
        }
        let mut tops: Vec<_> = (0..self.root.nodes.len() as u32).map(Index::new).map(Some).collect();
        for child in self.root.nodes.iter().flat_map(|node| node.children.iter().flatten()) {
            self.get(*child)?;
            tops[child.value()] = None;
        }
        Ok(tops.into_iter().flatten().collect())
    }

    fn place<'a>(
        &self,
        mesh: &'a Mesh,
        weights: Option<&'a [f32]>,
        transform: Mat4,
        selection: &Selection,
        placed: &mut Vec<Placed<'a>>,
    ) -> Result<(), Diagnostic> {
        let weights = weights.or(mesh.weights.as_deref()).unwrap_or_default();
        for primitive in &mesh.primitives {
            let material = primitive.material.map(|material| self.get(material)).transpose()?;
            if selection.material.is_none() || selection.material == material.and_then(|it| it.name.as_deref()) {
                placed.push(Placed { primitive, transform, weights });
            }
        }
        check_unpacked(8 * size_of_val(&placed[..]) as u64)
    }
}

fn own_transform(node: &Node) -> Mat4 {
    if let Some(columns) = &node.matrix {
        return Mat4::from_cols_array(columns);
    }
    Mat4::from_translation(node.translation.map_or(Vec3::ZERO, Vec3::from))
        * Mat4::from_quat(node.rotation.map_or(Quat::IDENTITY, |rotation| Quat::from_array(rotation.0)))
        * Mat4::from_scale(node.scale.map_or(Vec3::ONE, Vec3::from))
}
