//! Maps the streams of a draw's meshes to attributes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::mesh::Mesh;
use super::values::{At, Numbers};
use crate::assets::mesh::{BITANGENT, TANGENT};
use crate::emitter::reflection::{Location, Stage};
use crate::emitter::source::Span;
use crate::emitter::{Diagnostic, ProgramSource};
use crate::scene::{Input, Stream, Vertices};

/// For each attribute, by name or location: the name of a stream, or a constant.
pub(super) type Attributes = BTreeMap<String, At<Feed>>;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected the name of a stream, or numbers")]
pub(super) enum Feed {
    Stream(String),
    Constant(Numbers),
}

/// The streams that `attributes` asks for.
pub(super) fn named_streams(attributes: Option<&Attributes>) -> impl Iterator<Item = &str> {
    attributes.into_iter().flat_map(Attributes::values).filter_map(|source| match &**source {
        Feed::Stream(name) => Some(name.as_str()),
        Feed::Constant(_) => None,
    })
}

/// Which of tangents and bitangents a vertex stage speaks of. They take seconds to make for a large mesh.
pub(super) fn mentioned_streams(source: &ProgramSource) -> Vec<&'static str> {
    let text = match source {
        ProgramSource::Stages { stages, .. } => {
            let vertex = stages.iter().find(|source| source.stage == Stage::Vertex);
            vertex.and_then(|source| source.code.span()).map_or("", Span::text)
        }
        ProgramSource::Shader { file, .. } => file.text(),
        ProgramSource::Semantic { .. } => "",
    };
    let text = text.to_ascii_lowercase();
    [TANGENT, BITANGENT].into_iter().filter(|name| text.contains(name)).collect()
}

impl Builder<'_> {
    /// Feeds attributes from the streams that `attributes` names, then by semantic, then from those
    /// of their own name, and with neither of the first two the rest in order.
    pub(super) fn vertices(
        &mut self,
        meshes: &[&Mesh],
        semantics: &[(String, &str)],
        attributes: Option<&Attributes>,
    ) -> Result<Vertices, Diagnostic> {
        let streams = || meshes.iter().flat_map(|mesh| &mesh.columns);
        for (at, columns) in streams().enumerate() {
            let name = &columns[0].name;
            if streams().take(at).any(|earlier| earlier[0].name == *name) {
                return Err(columns.span.error(format!("the mesh has a stream called `{name}` too")));
            }
        }
        let mut vertices = Vertices::default();
        let mut feed = |span: &Span, attribute: &str, columns: &[Stream], optional| {
            for (column, stream) in (0..).zip(columns) {
                let input = match attribute.parse::<u16>() {
                    Ok(location) => Input::Location(Location(u32::from(location) + column)),
                    Err(_) => Input::Name { name: attribute.into(), column, optional },
                };
                vertices.mapped.push((span.with(input), stream.clone()));
            }
        };
        streams().for_each(|columns| feed(&columns.span, &columns[0].name, columns, true));
        for (attribute, stream) in semantics {
            let named = streams().filter(|columns| columns[0].name == *stream);
            named.for_each(|columns| feed(&columns.span, attribute, columns, true));
        }
        for (attribute, source) in attributes.into_iter().flatten() {
            let span = self.span(source);
            match &**source {
                Feed::Stream(name) => {
                    let columns = streams().find(|columns| columns[0].name == *name).ok_or_else(|| {
                        let error = span.error(format!("the mesh has no stream `{name}`"));
                        match name.as_str() {
                            TANGENT | BITANGENT => {
                                error.help("it is made for a list of triangles with `position` and `uv`")
                            }
                            _ => error.suggest(name, streams().map(|columns| &columns[0].name)),
                        }
                    })?;
                    feed(&span, attribute, columns, false);
                }
                Feed::Constant(constant) => {
                    let mut columns = self.written_stream(&span, attribute, None, std::slice::from_ref(constant))?;
                    columns.iter_mut().for_each(|stream| stream.stride = 0);
                    feed(&span, attribute, &columns, false);
                }
            }
        }
        if attributes.is_none() && semantics.is_empty() {
            vertices.in_order = meshes.iter().flat_map(|mesh| mesh.in_order()).collect();
        }
        vertices.bottom_up = meshes.iter().flat_map(|mesh| mesh.bottom_up.clone()).collect();
        Ok(vertices)
    }
}
