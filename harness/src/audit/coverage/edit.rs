//! Makes a copy of a plan in which one pass is fed another value, or has two things swapped.
//!
//! Whatever changes is a copy that this pass alone sees. Only a swap of formats needs a new pipeline.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk::{self, BufferUsageFlags as Usage};
use vk_sync::AccessType;

use super::inputs::{Pass, Wire};
use crate::audit::leaf::Leaf;
use crate::audit::subject::Entry;
use crate::emitter::reflection::{Location, Numeric, Scalar, Variable};
use crate::plan::{
    Bindings, BufferIndex, BufferPlan, Command, DescriptorPlan, DrawCall, Graphics, ImageIndex, Object, Op, Plan,
    clear_bits,
};
use crate::resolve::slots;
use crate::scene::Aspect;
use crate::texel::{Format, Number};

/// The other values that an input is tried with, before it counts as unproved.
pub(super) const ATTEMPTS: usize = 4;

/// Another value of about the same size, which a loop or an index can bear; only the last attempt changes a sign.
/// `position` keeps the components of a vector or matrix from all changing alike.
fn other_number(number: Number, scalar: Scalar, attempt: usize, position: usize) -> Number {
    let (value, whole) = (number.to_f64(), number.to_int());
    let shift = [0.2, 0.37, 0.11, 0.29, 0.45f64][position % 5].copysign(value);
    match scalar {
        Scalar::Bool => Number::Int((value == 0.0).into()),
        _ if !scalar.is_float() && whole == 0 => Number::Int(attempt as i128 + 1),
        _ if !scalar.is_float() => Number::Int([whole - whole.signum(), whole / 2, 0, whole + whole.signum()][attempt]),
        _ if !value.is_finite() => Number::Float(shift),
        _ => Number::Float([value * 0.5 + shift, value * 2.0 + shift * 3.0, value / 16.0, -value - shift][attempt]),
    }
}

fn other_color(format: Format, attempt: usize) -> [f64; 4] {
    match format.is_integer() {
        true => [[1.0, 0.0, 2.0, 3.0][attempt]; 4],
        false => [[0.8, 0.3, 0.6, 0.7], [0.1, 0.9, 0.2, 1.0], [0.0; 4], [1.0; 4]][attempt],
    }
}

/// Changes some channels of the texel or vertex that `bytes` start with.
fn change_texel(format: Format, channels: std::ops::Range<usize>, attempt: usize, bytes: &mut [u8]) {
    let Some(bytes) = bytes.get_mut(..format.size()) else { return };
    let (scalar, mut values) = (if format.is_integer() { Scalar::I64 } else { Scalar::F64 }, format.decode(bytes));
    for (at, value) in values.iter_mut().enumerate().filter(|(at, _)| channels.contains(at)) {
        *value = other_number(Number::Float(*value), scalar, attempt, at).to_f64();
    }
    let mut changed = Vec::new();
    format.encode(values, &mut changed);
    bytes.copy_from_slice(&changed);
}

fn change_leaf(leaf: &Leaf, attempt: usize, bytes: &mut [u8]) {
    let scalar = leaf.ty.scalar;
    for (position, offset) in leaf.all_offsets(bytes.len() as u64).into_iter().map(|at| at as usize).enumerate() {
        if let Some(number) = Number::read(scalar, bytes, offset) {
            let bits = other_number(number, scalar, attempt, position).to_bits(scalar).to_le_bytes();
            bytes[offset..offset + scalar.size() as usize].copy_from_slice(&bits[..scalar.size() as usize]);
        }
    }
}

/// One draw or dispatch of a plan that is being edited.
struct Call<'a> {
    plan: &'a mut Plan,
    op: Op,
    /// What must run before it.
    before: Vec<Op>,
    /// Whether any op writes each of the original buffers.
    written: &'a [bool],
    /// What has been put in the place of an object. The calls of a pass share it.
    substitutes: &'a mut HashMap<Object, usize>,
}

fn edit(original: &Plan, pass: &Pass, mut edit: impl FnMut(&mut Call) -> Option<()>) -> Option<Plan> {
    let mut written = vec![false; original.buffers.len()];
    for (object, access) in original.ops.iter().flat_map(|op| &op.accesses) {
        if let (Object::Buffer(buffer), AccessType::TransferWrite | AccessType::AnyShaderWrite) = (object, access) {
            written[buffer.0] = true;
        }
    }
    let (mut plan, mut substitutes) = (original.clone(), HashMap::new());
    for (index, op) in std::mem::take(&mut plan.ops).into_iter().enumerate() {
        let mut call =
            Call { plan: &mut plan, op, before: Vec::new(), written: &written, substitutes: &mut substitutes };
        if pass.ops.binary_search(&index).is_ok() {
            edit(&mut call)?;
        }
        let Call { op, before, .. } = call;
        plan.ops.extend(before.into_iter().chain([op]));
    }
    Some(plan)
}

/// `None` if the input cannot be changed.
pub(super) fn changed(plan: &Plan, pass: &Pass, wire: Wire, attempt: usize) -> Option<Plan> {
    edit(plan, pass, |call| match wire {
        Wire::Member(entry, leaf) => (0..entry.resource.count().max(1)).try_for_each(|element| {
            let mut bytes = call.block(entry, element)?;
            change_leaf(leaf, attempt, &mut bytes);
            call.set_member(entry, element, leaf, &bytes)
        }),
        Wire::Resource(entry) => {
            let binding = call.binding(entry)?;
            (0..call.bindings()?.descriptors[binding].len()).try_for_each(|element| {
                let Some(old) = call.bindings()?.descriptors[binding][element] else { return Some(()) };
                call.bindings()?.descriptors[binding][element] = Some(call.other_descriptor(entry, old, attempt)?);
                Some(())
            })
        }
        Wire::Attribute(variable, is_split) => call.change_attribute(variable, is_split, attempt),
        Wire::Output(_) => None,
    })
}

/// `None` if the two, which have one type, cannot trade places.
pub(super) fn swapped(plan: &Plan, pass: &Pass, a: Wire, b: Wire) -> Option<Plan> {
    edit(plan, pass, |call| match (a, b) {
        (Wire::Member(a, leaf_a), Wire::Member(b, leaf_b)) => (0..a.resource.count().max(1)).try_for_each(|element| {
            let (old_a, old_b) = (call.block(a, element)?, call.block(b, element)?);
            let (mut new_a, mut new_b, size) = (old_a.clone(), old_b.clone(), leaf_a.ty.scalar.size() as usize);
            let offsets =
                leaf_a.all_offsets(old_a.len() as u64).into_iter().zip(leaf_b.all_offsets(old_b.len() as u64));
            for (in_a, in_b) in offsets.map(|(a, b)| (a as usize..a as usize + size, b as usize..b as usize + size)) {
                new_a[in_a.clone()].copy_from_slice(&old_b[in_b.clone()]);
                new_b[in_b].copy_from_slice(&old_a[in_a]);
            }
            call.set_member(a, element, leaf_a, &new_a)?;
            call.set_member(b, element, leaf_b, &new_b)
        }),
        (Wire::Resource(a), Wire::Resource(b)) => {
            let (a, b, pipeline) = (call.binding(a)?, call.binding(b)?, call.bindings()?.pipeline);
            let layout = &call.plan.pipelines[pipeline].bindings;
            ((layout[a].ty, layout[a].count) == (layout[b].ty, layout[b].count)).then_some(())?;
            call.bindings().map(|bindings| bindings.descriptors.swap(a, b))
        }
        (Wire::Attribute(a, _), Wire::Attribute(b, _)) => call.rewire(a, b, |graphics, draw, [a, b]| {
            let index = |location| graphics.attributes.iter().position(|attribute| attribute.location == location);
            let (first, second) = (index(a)?, index(b)?);
            graphics.attributes.swap(first, second);
            (graphics.attributes[first].location, graphics.attributes[second].location) = (a, b);
            draw.vertex_buffers.swap(first, second);
            Some(())
        }),
        (Wire::Output(a), Wire::Output(b)) => call.rewire(a, b, |graphics, draw, locations| {
            let colors = &mut graphics.pass.colors;
            let [a, b] = locations.map(|location| location.0 as usize);
            let is_resolved = (*colors.get(a)?)?.1;
            (is_resolved == (*colors.get(b)?)?.1).then_some(())?;
            let before =
                |end: usize, resolved: bool| colors[..end].iter().flatten().filter(|own| own.1 || !resolved).count();
            draw.attachments.swap(before(a, false), before(b, false));
            if is_resolved {
                let first = before(colors.len(), false);
                draw.attachments.swap(first + before(a, true), first + before(b, true));
            }
            colors.swap(a, b);
            Some(())
        }),
        _ => None,
    })
}

impl Call<'_> {
    fn bindings(&mut self) -> Option<&mut Bindings> {
        match &mut self.op.command {
            Command::Draw(draw) => Some(&mut draw.bindings),
            Command::Dispatch { bindings, .. } => Some(bindings),
            _ => None,
        }
    }

    fn draw(&mut self) -> Option<&mut DrawCall> {
        if let Command::Draw(draw) = &mut self.op.command { Some(draw) } else { None }
    }

    /// An index into the pipeline's bindings.
    fn binding(&mut self, entry: &Entry) -> Option<usize> {
        let pipeline = self.bindings()?.pipeline;
        self.plan.pipelines[pipeline].bindings.iter().position(|own| Some((own.set, own.binding)) == entry.at)
    }

    /// The buffer of a block, and the block's bytes in it.
    fn buffer_of(&mut self, entry: &Entry, element: u32) -> Option<(BufferIndex, std::ops::Range<usize>)> {
        let binding = self.binding(entry)?;
        let descriptor = (*self.bindings()?.descriptors[binding].get(element as usize)?)?;
        let DescriptorPlan::Buffer { buffer, offset, range, dynamic_offset } = descriptor else { return None };
        let start = offset as usize + dynamic_offset.unwrap_or(0) as usize;
        Some((buffer, start..start + range as usize))
    }

    /// What a buffer starts with.
    fn contents(&self, buffer: BufferIndex) -> Vec<u8> {
        let BufferPlan { data, size, .. } = &self.plan.buffers[buffer.0];
        data.iter().copied().chain(std::iter::repeat(0)).take(*size as usize).collect()
    }

    fn block(&mut self, entry: &Entry, element: u32) -> Option<Vec<u8>> {
        if entry.at.is_none() {
            return Some(self.bindings()?.push_constants.clone());
        }
        let (buffer, range) = self.buffer_of(entry, element)?;
        self.contents(buffer).get(range).map(<[u8]>::to_vec)
    }

    /// Adds a buffer like `old`, which this call uses in the same ways.
    fn add_buffer(&mut self, old: BufferIndex, data: Vec<u8>) -> BufferIndex {
        self.plan.buffers.push(BufferPlan { data: Arc::new(data), ..self.plan.buffers[old.0].clone() });
        let new = BufferIndex(self.plan.buffers.len() - 1);
        self.use_alike(Object::Buffer(old), Object::Buffer(new));
        new
    }

    fn use_alike(&mut self, old: Object, new: Object) {
        let accesses = self.op.accesses.iter().filter(|(object, _)| *object == old);
        self.op.accesses.extend(accesses.map(|(_, access)| (new, *access)).collect::<Vec<_>>());
    }

    fn copy(&mut self, from: BufferIndex, to: BufferIndex, to_offset: u64) {
        self.plan.buffers[from.0].usage |= Usage::TRANSFER_SRC;
        self.plan.buffers[to.0].usage |= Usage::TRANSFER_DST;
        let accesses =
            vec![(Object::Buffer(from), AccessType::TransferRead), (Object::Buffer(to), AccessType::TransferWrite)];
        let command = Command::CopyBuffer { from, to, to_offset, size: self.plan.buffers[from.0].size };
        self.before.push(Op { span: self.op.span.clone(), accesses, command, timer: None });
    }

    /// Gives one member the bytes that it has in `block`, and leaves the others as they are.
    fn set_member(&mut self, entry: &Entry, element: u32, leaf: &Leaf, block: &[u8]) -> Option<()> {
        let size = leaf.ty.scalar.size() as usize;
        let fields = leaf.all_offsets(block.len() as u64).into_iter().map(|at| at as usize..at as usize + size);
        if entry.at.is_none() {
            let pushed = &mut self.bindings()?.push_constants;
            fields.for_each(|field| pushed[field.clone()].copy_from_slice(&block[field]));
            return Some(());
        }
        let (old, range) = self.buffer_of(entry, element)?;
        let (mut data, is_copy) =
            (self.contents(old), |op: &Op| op.accesses.contains(&(Object::Buffer(old), AccessType::TransferWrite)));
        let is_live = self.written.get(old.0).copied().unwrap_or_else(|| self.before.iter().any(is_copy));
        fields.clone().for_each(|field| data[range.start..][field.clone()].copy_from_slice(&block[field]));
        let new = self.add_buffer(old, data);
        if is_live {
            // The other members must hold what earlier steps have left in them.
            self.copy(old, new, 0);
            for field in fields {
                let (name, data) = (entry.name(), Arc::new(block[field.clone()].to_vec()));
                self.plan.buffers.push(BufferPlan::new(&name, size as u64, data, Usage::empty()));
                self.copy(BufferIndex(self.plan.buffers.len() - 1), new, (range.start + field.start) as u64);
            }
        }
        let binding = self.binding(entry)?;
        if let Some(DescriptorPlan::Buffer { buffer, .. }) =
            &mut self.bindings()?.descriptors[binding][element as usize]
        {
            *buffer = new;
        }
        Some(())
    }

    /// A buffer in the place of `old`, made once for the pass.
    fn other_buffer(&mut self, old: BufferIndex, change: impl FnOnce(&mut [u8])) -> BufferIndex {
        if let Some(&known) = self.substitutes.get(&Object::Buffer(old)) {
            self.use_alike(Object::Buffer(old), Object::Buffer(BufferIndex(known)));
            return BufferIndex(known);
        }
        let mut data = self.contents(old);
        change(&mut data);
        let new = self.add_buffer(old, data);
        self.substitutes.insert(Object::Buffer(old), new.0);
        new
    }

    fn other_image(&mut self, old: ImageIndex, attempt: usize) -> ImageIndex {
        let new = ImageIndex(*self.substitutes.entry(Object::Image(old)).or_insert(self.plan.images.len()));
        self.use_alike(Object::Image(old), Object::Image(new));
        if new.0 == self.plan.images.len() {
            self.plan.images.push(self.plan.images[old.0].clone());
            let format = self.plan.images[old.0].image.format;
            let has = |aspect| format.aspects().contains(&aspect);
            let command = match has(Aspect::Color) {
                true => Command::ClearColor {
                    image: new,
                    part: None,
                    value: clear_bits(format, other_color(format, attempt)),
                },
                false => Command::ClearDepthStencil {
                    image: new,
                    part: None,
                    depth: has(Aspect::Depth).then_some([1.0, 0.25, 0.0, 0.75][attempt]),
                    stencil: has(Aspect::Stencil).then_some(attempt as u32),
                },
            };
            let accesses = vec![(Object::Image(new), AccessType::TransferWrite)];
            self.plan.images[new.0].usage |= vk::ImageUsageFlags::TRANSFER_DST;
            self.before.push(Op { span: self.op.span.clone(), accesses, command, timer: None });
        }
        new
    }

    /// Other contents to read; and what the pass writes there is lost.
    fn other_descriptor(
        &mut self,
        entry: &Entry,
        mut descriptor: DescriptorPlan,
        attempt: usize,
    ) -> Option<DescriptorPlan> {
        match &mut descriptor {
            DescriptorPlan::Structure(_) => return None,
            DescriptorPlan::Buffer { buffer, offset, dynamic_offset, .. } => {
                let start = *offset as usize + dynamic_offset.unwrap_or(0) as usize;
                let change = |bytes: &mut [u8]| {
                    entry.leaves.iter().for_each(|leaf| change_leaf(leaf, attempt, &mut bytes[start..]))
                };
                *buffer = self.other_buffer(*buffer, change);
            }
            DescriptorPlan::TexelBuffer(buffer, format) => {
                let change = |bytes: &mut [u8]| {
                    bytes.chunks_mut(format.size()).for_each(|texel| change_texel(*format, 0..4, attempt, texel))
                };
                *buffer = self.other_buffer(*buffer, change);
            }
            DescriptorPlan::Image(view, _) => view.image = self.other_image(view.image, attempt),
            DescriptorPlan::Sampler(_) => return None,
        }
        Some(descriptor)
    }

    fn change_attribute(&mut self, variable: &Variable, is_split: bool, attempt: usize) -> Option<()> {
        let pipeline = self.bindings()?.pipeline;
        for slot in slots(std::slice::from_ref(variable)) {
            let attributes = &self.plan.pipelines[pipeline].graphics()?.attributes;
            let index = attributes.iter().position(|attribute| attribute.location == slot.location)?;
            let (attribute, (old, offset)) = (attributes[index], self.draw()?.vertex_buffers[index]);
            let ty = if is_split { Numeric::vector(Scalar::F64, slot.ty.rows / 2) } else { slot.ty };
            let format =
                if is_split { Format::of(ty.scalar, attribute.format.size() as u32 / 8)? } else { attribute.format };
            let first = (variable.component * 4 / ty.scalar.size().max(4)) as usize;
            let mut data = self.contents(old);
            let stride = if attribute.stride == 0 { usize::MAX } else { attribute.stride as usize };
            for start in (offset as usize..data.len()).step_by(stride) {
                change_texel(format, first..first + ty.rows as usize, attempt, &mut data[start..]);
            }
            self.draw()?.vertex_buffers[index].0 = self.add_buffer(old, data);
        }
        Some(())
    }

    /// Swaps each location of one variable with that of another, in the draw and in a copy of its pipeline.
    fn rewire(
        &mut self,
        a: &Variable,
        b: &Variable,
        swap: impl Fn(&mut Graphics, &mut DrawCall, [Location; 2]) -> Option<()>,
    ) -> Option<()> {
        let index = self.bindings()?.pipeline;
        let mut pipeline = self.plan.pipelines[index].clone();
        for (a, b) in slots(std::slice::from_ref(a)).zip(slots(std::slice::from_ref(b))) {
            swap(pipeline.graphics_mut()?, self.draw()?, [a.location, b.location])?;
        }
        let index = self.plan.pipelines.iter().position(|known| *known == pipeline).unwrap_or_else(|| {
            self.plan.pipelines.push(pipeline);
            self.plan.pipelines.len() - 1
        });
        self.bindings().map(|bindings| bindings.pipeline = index)
    }
}
