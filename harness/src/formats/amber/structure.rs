//! `ACCELERATION_STRUCTURE`.

use ash::vk::{self, GeometryFlagsKHR as GeometryFlags, GeometryInstanceFlagsKHR as InstanceFlags};

use super::Script;
use crate::formats::script::{Result, Words, invalid};
use crate::scene::{BottomLevel, Buffer, Geometry, Instance, Primitives, Stream, TopLevel};
use crate::texel::Format;

const GEOMETRY_FLAGS: [(&str, u32); 2] = [
    ("OPAQUE", GeometryFlags::OPAQUE.as_raw()),
    ("NO_DUPLICATE_ANY_HIT", GeometryFlags::NO_DUPLICATE_ANY_HIT_INVOCATION.as_raw()),
];

const INSTANCE_FLAGS: [(&str, u32); 6] = [
    ("TRIANGLE_FACING_CULL_DISABLE", InstanceFlags::TRIANGLE_FACING_CULL_DISABLE.as_raw()),
    ("TRIANGLE_FLIP_FACING", InstanceFlags::TRIANGLE_FLIP_FACING.as_raw()),
    ("FORCE_OPAQUE", InstanceFlags::FORCE_OPAQUE.as_raw()),
    ("FORCE_NO_OPAQUE", InstanceFlags::FORCE_NO_OPAQUE.as_raw()),
    ("FORCE_OPACITY_MICROMAP_2_STATE", InstanceFlags::FORCE_OPACITY_MICROMAP_2_STATE_EXT.as_raw()),
    ("DISABLE_OPACITY_MICROMAPS", InstanceFlags::DISABLE_OPACITY_MICROMAPS_EXT.as_raw()),
];

/// Takes the rest of `FLAGS`: names and numbers on this line, or else on those up to an `END`.
pub(super) fn flags(words: &mut Words, names: &[(&str, u32)]) -> Result<u32> {
    let opened = words.statement();
    let is_block = words.peek().is_none();
    let mut bits = 0;
    loop {
        if is_block && !words.next_statement() {
            return invalid(&opened, "this block has no `END`");
        }
        if words.peek().is_none() || words.eat("END") {
            return Ok(bits);
        }
        bits |= if words.at_number() { words.integer()? } else { words.choice("flag", names)? };
    }
}

/// Takes the numbers that come next, on any line.
fn floats(words: &mut Words, numbers: &mut Vec<f32>) -> Result<()> {
    while words.next_statement() && words.at_number() {
        numbers.push(words.float()?);
    }
    Ok(())
}

impl Script<'_> {
    pub(super) fn acceleration_structure(&mut self, words: &mut Words) -> Result<()> {
        match words.word("a level")? {
            "BOTTOM_LEVEL" => self.bottom_level(words),
            "TOP_LEVEL" => self.top_level(words),
            _ => Err(words.unknown("level", ["BOTTOM_LEVEL", "TOP_LEVEL"])),
        }
    }

    fn bottom_level(&mut self, words: &mut Words) -> Result<()> {
        let name = self.bottom_levels.new_name(words)?;
        let opened = words.statement();
        words.end_line()?;
        let mut geometries = Vec::new();
        while let Some(command) = words.in_block(&opened)? {
            if command != "GEOMETRY" {
                return Err(words.unknown("command", ["GEOMETRY"]));
            }
            self.count_steps(1, &opened)?;
            geometries.push(self.geometry(&name, words)?);
        }
        let id = self.scene.add_bottom_level(opened.with(BottomLevel { name: name.clone(), geometries }));
        self.bottom_levels.add(name, id);
        Ok(())
    }

    fn geometry(&mut self, name: &str, words: &mut Words) -> Result<Geometry> {
        let has_boxes = words.choice("kind of geometry", &[("TRIANGLES", false), ("AABBS", true)])?;
        let opened = words.statement();
        let mut numbers = Vec::new();
        let mut bits = 0;
        loop {
            floats(words, &mut numbers)?;
            match words.in_block(&opened)? {
                Some("FLAGS") => bits |= flags(words, &GEOMETRY_FLAGS)?,
                Some(_) => return Err(words.unknown("word", ["FLAGS", "END"])),
                None => break,
            }
        }
        let each = if has_boxes { 6 } else { 9 };
        if numbers.is_empty() || !numbers.len().is_multiple_of(each) {
            return invalid(&opened, format!("each primitive takes {each} numbers, and there are {}", numbers.len()));
        }
        self.budget.spend(&opened, size_of_val(&numbers[..]) as u64)?;
        let bytes = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        let buffer = self.scene.add_buffer(opened.with(Buffer::new(name, bytes)));
        let format = Format::new(vk::Format::R32G32B32_SFLOAT);
        let stride = format.size() as u32;
        let positions = Stream { name: name.into(), buffer, format, offset: 0, stride, divisor: None };
        Ok(Geometry {
            primitives: if has_boxes {
                Primitives::Boxes(buffer)
            } else {
                Primitives::Triangles { positions, indices: None }
            },
            count: (numbers.len() / each) as u32,
            flags: GeometryFlags::from_raw(bits),
        })
    }

    fn top_level(&mut self, words: &mut Words) -> Result<()> {
        let name = self.top_levels.new_name(words)?;
        let opened = words.statement();
        words.end_line()?;
        let mut instances = Vec::new();
        while let Some(command) = words.in_block(&opened)? {
            let has_body = match command {
                "BOTTOM_LEVEL_INSTANCE" => true,
                "BLAS_INSTANCE" => words.expect("USE").map(|()| false)?,
                _ => return Err(words.unknown("command", ["BOTTOM_LEVEL_INSTANCE"])),
            };
            self.count_steps(1, &opened)?;
            let plain = Instance::from(self.bottom_levels.items[self.bottom_levels.find(words)?]);
            let span = words.statement();
            instances.push(span.with(if has_body { instance_body(plain, words)? } else { plain }));
        }
        let id = self.scene.add_top_level(opened.with(TopLevel { name: name.clone(), instances }));
        self.top_levels.add(name, id);
        Ok(())
    }
}

fn instance_body(mut instance: Instance, words: &mut Words) -> Result<Instance> {
    let opened = words.statement();
    while let Some(option) = words.in_block(&opened)? {
        match option {
            "INDEX" => instance.custom_index = words.integer()?,
            "OFFSET" => instance.hit_group = words.integer()?,
            "MASK" => instance.mask = words.integer()?,
            "FLAGS" => instance.flags = InstanceFlags::from_raw(flags(words, &INSTANCE_FLAGS)?),
            "TRANSFORM" => {
                let at = words.here();
                let mut numbers = Vec::new();
                floats(words, &mut numbers)?;
                words.expect("END")?;
                instance.transform = numbers.try_into().or_else(|_| invalid(&at, "a transform takes 12 numbers"))?;
            }
            _ => return Err(words.unknown("instance option", ["INDEX", "OFFSET", "MASK", "FLAGS", "TRANSFORM"])),
        }
    }
    Ok(instance)
}
