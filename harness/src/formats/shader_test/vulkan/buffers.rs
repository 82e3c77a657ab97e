//! Push constants, uniform buffers and storage buffers, which come into being as commands name them.

use std::collections::BTreeMap;

use ash::vk::DescriptorType;

use super::Runner;
use crate::emitter::reflection::{Binding, Packing, Set};
use crate::emitter::source::{Span, Spanned};
use crate::formats::budget::Budget;
use crate::formats::script::{Carried, Element, MAX_PUSH_BYTES, Result, Words, check_bindings, invalid, value_margins};
use crate::formats::shader_test::probe;
use crate::scene::{
    Bind, BindTarget, Buffer, BufferId, Check, Comparison, Data, Descriptor, Margin, Scene, Step, Value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Push,
    Uniform,
    Storage,
}

struct Slot {
    id: BufferId,
    kind: Kind,
    span: Span,
    /// The size that the script gives: in bytes for VkRunner, and in elements for Amber.
    stated: u64,
    /// The stride of the first type that it is used with.
    stride: Option<u64>,
    /// The end of its last write.
    written: u64,
}

pub(super) struct Buffers {
    runner: Runner,
    /// The packing of each [`Kind`], and whether matrices are row-major.
    layouts: [(Packing, bool); 3],
    push: Option<Spanned<Vec<u8>>>,
    slots: BTreeMap<(u32, u32), Slot>,
}

/// Takes `BINDING` or `SET:BINDING`.
fn address(words: &mut Words) -> Result<(u32, u32)> {
    words.parsed("a binding, or `set:binding`", |word| {
        let (set, binding) = word.split_once(':').unwrap_or(("0", word));
        Some((set.parse().ok()?, binding.parse().ok()?))
    })
}

impl Runner {
    /// Amber writes only whole elements of a buffer's type. The offset is the last word taken.
    fn check_offset(self, offset: u64, element: &Element, words: &Words) -> Result<()> {
        if self == Self::Amber && !offset.is_multiple_of(element.stride) {
            return words.fail(format!("the offset is not a multiple of the type's {} bytes", element.stride));
        }
        Ok(())
    }
}

impl Buffers {
    pub fn new(runner: Runner) -> Self {
        let layouts = [Packing::Std430, Packing::Std140, Packing::Std430].map(|packing| (packing, false));
        Self { runner, layouts, push: None, slots: BTreeMap::new() }
    }

    pub fn push_constants(&self) -> Vec<Bind> {
        let bind = |push: &Spanned<Vec<u8>>| {
            Bind::new(&push.span, BindTarget::PushConstants, Value::Bytes(push.value.clone()))
        };
        self.push.iter().map(bind).collect()
    }

    /// Takes a type. VkRunner lays several values out as an array, and Amber one after another.
    fn element(&self, kind: Kind, words: &mut Words) -> Result<Element> {
        let (packing, row_major) = self.layouts[kind as usize];
        let element = Element::numeric(probe::glsl_type(words)?, packing, row_major);
        Ok(if self.runner == Runner::VkRunner { element.in_array(packing) } else { element })
    }

    /// Takes the rest of `push`, `uniform`, `ubo` or `ssbo`.
    pub fn command(&mut self, name: &str, words: &mut Words, scene: &mut Scene) -> Result<()> {
        let kind = match name {
            "ssbo" => Kind::Storage,
            "ubo" => Kind::Uniform,
            "uniform" if words.eat("ubo") => Kind::Uniform,
            _ => Kind::Push,
        };
        if words.eat("layout") {
            return self.layout(kind, words);
        }
        if kind == Kind::Push {
            return self.push(words);
        }
        let address = address(words)?;
        let element = (name == "uniform" || words.eat("subdata")).then(|| self.element(kind, words)).transpose()?;
        check_bindings(&words.here(), self.slots.len())?;
        let slot = self.slots.entry(address).or_insert_with(|| {
            let span = words.statement();
            let name = format!("buffer {}:{}", address.0, address.1);
            let id = scene.add_buffer(span.with(Buffer::new(name, Vec::new())));
            Slot { id, kind, span, stated: 0, stride: None, written: 0 }
        });
        if slot.kind != kind {
            let error = words.statement().error("this binding is both a uniform and a storage buffer");
            return Err(error.note(&slot.span, "first used here").into());
        }
        let number = u64::from(words.integer::<u32>()?);
        let Some(element) = element else {
            slot.stated = slot.stated.max(number);
            return Ok(());
        };
        self.runner.check_offset(number, &element, words)?;
        let bytes = element.read_line(words)?;
        let padding = if self.runner == Runner::Amber { element.stride } else { 1 };
        slot.written = slot.written.max(number + (bytes.len() as u64).next_multiple_of(padding));
        slot.stride.get_or_insert(element.stride);
        Ok(scene.push(&words.statement(), Step::Write { buffer: slot.id, offset: number, bytes })?)
    }

    fn layout(&mut self, kind: Kind, words: &mut Words) -> Result<()> {
        let mut layout = Self::new(self.runner).layouts[kind as usize];
        while let Some(word) = words.take() {
            match word {
                "std140" => layout.0 = Packing::Std140,
                "std430" => layout.0 = Packing::Std430,
                "row_major" | "column_major" => layout.1 = word == "row_major",
                _ => return Err(words.unknown("layout", ["std140", "std430", "row_major", "column_major"])),
            }
        }
        self.layouts[kind as usize] = layout;
        Ok(())
    }

    fn push(&mut self, words: &mut Words) -> Result<()> {
        let element = self.element(Kind::Push, words)?;
        let offset = words.integer::<u32>()? as usize;
        self.runner.check_offset(offset as u64, &element, words)?;
        let bytes = element.read_line(words)?;
        let end = offset + bytes.len();
        if end as u64 > MAX_PUSH_BYTES {
            return words.fail(format!("the push constants are past the limit of {MAX_PUSH_BYTES} bytes"));
        }
        let mut all = self.push.take().map(|push| push.value).unwrap_or_default();
        all.resize(all.len().max(end).next_multiple_of(4), 0);
        all[offset..end].copy_from_slice(&bytes);
        self.push = Some(words.statement().with(all));
        Ok(())
    }

    /// Takes the rest of `probe ssbo`.
    pub fn probe(&mut self, words: &mut Words, margins: &[Margin]) -> Result<Check> {
        let element = self.element(Kind::Storage, words)?;
        let Some(slot) = self.slots.get_mut(&address(words)?) else {
            return words.fail("no command so far has made a buffer at this binding");
        };
        slot.stride.get_or_insert(element.stride);
        let offset = words.integer::<u32>()?.into();
        let exact = self.runner == Runner::VkRunner;
        let equal = if exact { Comparison::Equal } else { value_margins(&[], &element) };
        // VkRunner's tolerances are for floats alone.
        let near =
            if exact && !element.fields[0].0.is_float() { Comparison::Equal } else { value_margins(margins, &element) };
        let comparison = probe::comparison(words, equal, near)?;
        let probe = element.read_probe(words, Data::Buffer(slot.id), offset, comparison)?;
        if probe.expected.len() % element.fields.len() != 0 {
            return words.fail(format!("each value of this type takes {} numbers", element.fields.len()));
        }
        Ok(Check::Values(probe))
    }

    /// Sizes the buffers, and binds all of them to every draw and dispatch.
    pub fn finish(&self, scene: &mut Scene, budget: &Budget, carried: &mut Carried) -> Result<()> {
        let mut binds = Vec::new();
        let mut total = 0;
        for (&(set, binding), slot) in &self.slots {
            let unit = slot.stride.filter(|_| self.runner == Runner::Amber).unwrap_or(1);
            let size = slot.written.max(slot.stated * unit);
            if size == 0 {
                return invalid(&slot.span, "the buffer is empty");
            }
            total += size;
            budget.admit(&slot.span, total)?;
            scene.buffers[slot.id.0].value.size = size;
            let ty = if slot.kind == Kind::Uniform {
                DescriptorType::UNIFORM_BUFFER
            } else {
                DescriptorType::STORAGE_BUFFER
            };
            let target = BindTarget::Slot { set: Set(set), binding: Binding(binding), ty: Some(ty) };
            binds.push(Bind::new(&slot.span, target, Value::Descriptors(vec![Descriptor::Buffer(slot.id.into())])));
        }
        for step in scene.steps.iter().filter(|step| matches!(step.value, Step::Draw(_) | Step::Dispatch(_))) {
            carried.add(&step.span, binds.len())?;
        }
        for step in &mut scene.steps {
            match &mut step.value {
                Step::Draw(draw) => draw.binds.extend_from_slice(&binds),
                Step::Dispatch(dispatch) => dispatch.binds.extend_from_slice(&binds),
                _ => {}
            }
        }
        Ok(())
    }
}
