//! Feeds acceleration structures.

use ash::vk;

use super::Feed;
use crate::scene::{BottomLevel, Buffer, Descriptor, Geometry, Instance, Primitives, Stream, TopLevel};
use crate::texel::{Format, Number};

/// A triangle that a ray from the origin along z meets well inside its edges.
const CORNERS: [[f32; 3]; 3] = [[-2.0, -1.0, 1.0], [2.0, -1.0, 1.0], [0.0, 2.0, 1.0]];

impl Feed {
    /// One triangle, whose instance has `value` as its custom index.
    pub(super) fn structure(&mut self, name: String, value: Option<Number>) -> Descriptor {
        let bytes = CORNERS.as_flattened().iter().flat_map(|number| number.to_le_bytes()).collect();
        let buffer = self.scene.add_buffer(self.span.with(Buffer::new(&name, bytes)));
        let format = Format::new(vk::Format::R32G32B32_SFLOAT);
        let stride = format.size() as u32;
        let positions = Stream { name: name.clone(), buffer, format, offset: 0, stride, per_instance: false };
        let primitives = Primitives::Triangles { positions, indices: None };
        let geometries = vec![Geometry { primitives, count: 1, flags: vk::GeometryFlagsKHR::OPAQUE }];
        let bottom_level = self.scene.add_bottom_level(self.span.with(BottomLevel { name: name.clone(), geometries }));
        let custom_index = value.map_or(0, |value| value.to_int() as u32);
        let instances = vec![self.span.with(Instance { custom_index, ..bottom_level.into() })];
        Descriptor::Structure(self.scene.add_top_level(self.span.with(TopLevel { name, instances })))
    }
}
