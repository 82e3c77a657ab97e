//! Compares a buffer as OpenGL and as Vulkan left it, by what shaders take it to hold.

use crate::emitter::reflection::{Block, Scalar};
use crate::resolve::BufferLayout;
use crate::scene::Margin;
use crate::texel::{Format, Number};

/// What a shader takes a buffer to hold.
#[derive(Clone, PartialEq)]
pub(crate) enum Layout {
    /// A block that starts at this byte.
    Block(Block, u64),
    Texels(Format),
}

/// A value that is not the same on both.
struct Finding {
    offset: u64,
    place: String,
    opengl: Number,
    vulkan: Number,
}

/// The two buffers, and what has been found of them.
struct Comparison<'a> {
    opengl: &'a [u8],
    vulkan: &'a [u8],
    /// For floats. Integers are exact.
    margin: Option<Margin>,
    count: usize,
    first: Option<Finding>,
}

/// How they differ, if they do. Padding is undefined, and what no shader writes needs no comparing.
pub(crate) fn difference(layouts: &[Layout], opengl: &[u8], vulkan: &[u8], margin: Option<Margin>) -> Option<String> {
    if opengl == vulkan {
        return None;
    }
    let mut comparison = Comparison { opengl, vulkan, margin, count: 0, first: None };
    for layout in layouts {
        match layout {
            Layout::Block(block, start) => comparison.block(block, *start),
            Layout::Texels(format) => comparison.texels(*format),
        }
    }
    if layouts.is_empty() {
        comparison.texels(Format::new(ash::vk::Format::R8_UINT));
    }
    let Finding { offset, place, opengl, vulkan } = comparison.first?;
    let others = match comparison.count - 1 {
        0 => String::new(),
        more => format!("; {more} more values differ"),
    };
    Some(format!("{place}, at byte {offset}, is {opengl} on OpenGL and {vulkan} on Vulkan{others}"))
}

impl Comparison<'_> {
    fn block(&mut self, block: &Block, start: u64) {
        let size = self.vulkan.len() as u64;
        let layout = BufferLayout { size, block: Some((block.clone(), start)), addresses: Vec::new() };
        for leaf in layout.leaves() {
            for &element in &leaf.starts {
                for (index, &(scalar, offset)) in leaf.components.iter().enumerate() {
                    self.number(scalar, element + offset, || format!("`{}`", leaf.name(element, index)));
                }
            }
        }
    }

    fn number(&mut self, scalar: Scalar, offset: u64, place: impl FnOnce() -> String) {
        let read = |bytes| Number::read(scalar, bytes, offset as usize);
        if let Some((opengl, vulkan)) = read(self.opengl).zip(read(self.vulkan)) {
            self.hold(offset, opengl, vulkan, self.margin.unwrap_or(Margin::FLOAT), place);
        }
    }

    fn texels(&mut self, format: Format) {
        let size = format.size();
        let margin = self.margin.unwrap_or(Margin::for_format(format));
        let number = |value: f64| if format.is_integer() { Number::Int(value as i128) } else { Number::Float(value) };
        for (index, (opengl, vulkan)) in self.opengl.chunks_exact(size).zip(self.vulkan.chunks_exact(size)).enumerate()
        {
            for (opengl, vulkan) in format.decode(opengl).into_iter().zip(format.decode(vulkan)) {
                self.hold((index * size) as u64, number(opengl), number(vulkan), margin, || format!("element {index}"));
            }
        }
    }

    fn hold(&mut self, offset: u64, opengl: Number, vulkan: Number, margin: Margin, place: impl FnOnce() -> String) {
        let agrees = match (opengl, vulkan) {
            (Number::Float(a), Number::Float(b)) => margin.admits(a, b) || (a.is_nan() && b.is_nan()),
            _ => opengl == vulkan,
        };
        if agrees {
            return;
        }
        self.count += 1;
        if self.first.as_ref().is_none_or(|first| offset < first.offset) {
            self.first = Some(Finding { offset, place: place(), opengl, vulkan });
        }
    }
}
