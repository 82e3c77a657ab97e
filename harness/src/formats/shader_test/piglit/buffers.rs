//! The storage buffers and atomic counters of a piglit test.

use std::collections::BTreeMap;

use super::unknown;
use crate::emitter::reflection::{Numeric, Packing, Scalar};
use crate::emitter::source::Spanned;
use crate::formats::script::{Element, Result, Words};
use crate::formats::shader_test::probe;
use crate::scene::{
    Bind, BindTarget, Buffer, BufferId, Comparison, Data, Descriptor, Margin, Scene, Step, UnitKind, Value, ValueProbe,
};

/// The buffer at each binding point.
type Points = BTreeMap<u8, Spanned<BufferId>>;

#[derive(Default)]
pub(super) struct Buffers {
    storage: Points,
    counters: Points,
}

fn create(points: &mut Points, point: u8, unit_size: u64, words: &mut Words, scene: &mut Scene) -> Result<()> {
    let size = u64::from(words.positive()?) * unit_size;
    let span = words.statement();
    let buffer = Buffer { size, ..Buffer::new(format!("buffer {point}"), Vec::new()) };
    points.insert(point, span.with(scene.add_buffer(span.with(buffer))));
    Ok(())
}

fn find(points: &Points, point: u8, words: &Words) -> Result<BufferId> {
    points
        .get(&point)
        .map_or_else(|| words.fail(format!("there is no buffer at binding {point} yet")), |it| Ok(it.value))
}

fn number(scalar: Scalar) -> Element {
    Element::numeric(Numeric::vector(scalar, 1), Packing::Std430, false)
}

fn number_type(words: &mut Words) -> Result<Scalar> {
    use Scalar::*;
    words.choice(
        "type",
        &[("int", I32), ("uint", U32), ("float", F32), ("double", F64), ("int64", I64), ("uint64", U64)],
    )
}

fn write(buffer: BufferId, offset: u64, scalar: Scalar, words: &mut Words, scene: &mut Scene) -> Result<()> {
    let mut bytes = Vec::new();
    number(scalar).read_one(words, 0, &mut bytes)?;
    Ok(scene.push(&words.statement(), Step::Write { buffer, offset, bytes })?)
}

/// piglit puts the script's number on the left of the operator.
fn compare(buffer: BufferId, offset: u64, scalar: Scalar, words: &mut Words, margin: Margin) -> Result<ValueProbe> {
    let equal = if scalar.is_float() { Comparison::Near(vec![margin]) } else { Comparison::Equal };
    let comparison = match probe::comparison(words, equal.clone(), equal)? {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        symmetric => symmetric,
    };
    number(scalar).read_probe(words, Data::Buffer(buffer), offset, comparison)
}

impl Buffers {
    pub fn binds(&self) -> impl Iterator<Item = Bind> {
        let units = [(UnitKind::StorageBuffer, &self.storage), (UnitKind::AtomicCounter, &self.counters)];
        units.into_iter().flat_map(|(kind, points)| {
            points.iter().map(move |(&point, buffer)| {
                let value = Value::Descriptors(vec![Descriptor::Buffer(buffer.value.into())]);
                Bind { optional: true, ..Bind::new(&buffer.span, BindTarget::Unit(kind, point.into()), value) }
            })
        })
    }

    /// Takes the rest of `ssbo`.
    pub fn storage(&mut self, words: &mut Words, scene: &mut Scene) -> Result<()> {
        let point = words.integer()?;
        if !words.eat("subdata") {
            return create(&mut self.storage, point, 1, words, scene);
        }
        let buffer = find(&self.storage, point, words)?;
        let scalar = number_type(words)?;
        write(buffer, words.integer::<u32>()?.into(), scalar, words, scene)
    }

    /// Takes the rest of `atomic`.
    pub fn counters(&mut self, words: &mut Words, scene: &mut Scene) -> Result<()> {
        if words.eat("counters") {
            create(&mut self.counters, 0, 4, words, scene)
        } else if words.eat("counter buffer") {
            create(&mut self.counters, words.integer()?, 4, words, scene)
        } else if words.eat("counter") {
            let buffer = find(&self.counters, words.integer()?, words)?;
            write(buffer, 4 * u64::from(words.integer::<u32>()?), Scalar::U32, words, scene)
        } else {
            unknown(words)
        }
    }

    /// Takes the rest of `probe ssbo`.
    pub fn probe_storage(&self, words: &mut Words, margin: Margin) -> Result<ValueProbe> {
        let scalar = number_type(words)?;
        let buffer = find(&self.storage, words.integer()?, words)?;
        compare(buffer, words.integer::<u32>()?.into(), scalar, words, margin)
    }

    /// Takes the rest of `probe atomic counter`: a buffer and a byte offset, or an index in buffer 0.
    pub fn probe_counter(&self, words: &mut Words) -> Result<ValueProbe> {
        let (point, step) = if words.eat("buffer") { (words.integer()?, 1) } else { (0, 4) };
        let buffer = find(&self.counters, point, words)?;
        compare(buffer, step * u64::from(words.integer::<u32>()?), Scalar::U32, words, Margin::EXACT)
    }
}
