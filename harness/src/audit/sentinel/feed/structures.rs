//! Feeds acceleration structures.

use ash::vk;

use super::Feed;
use crate::emitter::reflection::ResourceKind;
use crate::scene::{BottomLevel, Buffer, Descriptor, Geometry, Instance, Primitives, Stream, TopLevel, Value};
use crate::texel::{Format, Number};

/// A triangle that a ray from the origin along z meets well inside its edges.
const CORNERS: [[f32; 3]; 3] = [[-2.0, -1.0, 1.0], [2.0, -1.0, 1.0], [0.0, 2.0, 1.0]];

impl Feed {
    /// For a probe that traces no ray, whose device has no feature with which to build them.
    pub fn remove_structures(&mut self) {
        self.reflection.resources.retain(|resource| resource.kind != ResourceKind::AccelerationStructure);
        let is_structure = |held: &Descriptor| matches!(held, Descriptor::Structure(_));
        self.binds.retain(|bind| !matches!(&bind.value, Value::Descriptors(all) if all.iter().any(is_structure)));
    }

    /// One triangle, whose instance has `value` as its custom index.
    pub(super) fn structure(&mut self, name: String, value: Option<Number>) -> Descriptor {
        let bytes = CORNERS.as_flattened().iter().flat_map(|number| number.to_le_bytes()).collect();
        let buffer = self.scene.add_buffer(self.span.with(Buffer::new(&name, bytes)));
        let format = Format::new(vk::Format::R32G32B32_SFLOAT);
        let stride = format.size() as u32;
        let positions = Stream { name: name.clone(), buffer, format, offset: 0, stride, divisor: None };
        let primitives = Primitives::Triangles { positions, indices: None };
        let geometries = vec![Geometry { primitives, count: 1, flags: vk::GeometryFlagsKHR::OPAQUE }];
        let bottom_level = self.scene.add_bottom_level(self.span.with(BottomLevel { name: name.clone(), geometries }));
        let custom_index = value.map_or(0, |value| value.to_int() as u32);
        let instances = vec![self.span.with(Instance { custom_index, ..bottom_level.into() })];
        Descriptor::Structure(self.scene.add_top_level(self.span.with(TopLevel { name, instances })))
    }
}
