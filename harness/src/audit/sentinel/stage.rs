//! One stage of the probe: its inputs, its outputs, and the point that it passes on.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, Op, StorageClass as Class};

use super::assembler::{Assembler, Id, Variable};
use super::feed::HIGH_WORD_FACTOR;
use crate::emitter::reflection::{Scalar, Stage};
use crate::resolve::Slot;

/// The rows of pixels that show one reading.
pub(super) const ROWS: u32 = 3;

/// The size that tessellation stages give their per-vertex inputs.
const PATCH_VERTICES: u32 = 32;

pub(super) struct StageProbe {
    pub code: Assembler,
    /// The readings of this stage, which are the last that were made.
    pub words: Vec<Id>,
    /// The index of a tessellation control invocation.
    invocation: Option<Id>,
}

impl StageProbe {
    /// What [`word`](super::feed::word) gives for a value.
    pub fn word(code: &mut Assembler, value: Id, scalar: Scalar) -> Id {
        match scalar {
            Scalar::U32 => value,
            _ if scalar.size() == 4 => code.compute(Op::Bitcast, Scalar::U32, &[value]),
            _ => {
                let (pair, factor) = (code.vector(Scalar::U32, 2), code.uint(HIGH_WORD_FACTOR));
                let pair = code.op(Op::Bitcast, pair, &[value]);
                let [low, high] = [0, 1].map(|half| code.compute(Op::CompositeExtract, Scalar::U32, &[pair, half]));
                let high = code.compute(Op::IMul, Scalar::U32, &[high, factor]);
                code.compute(Op::IAdd, Scalar::U32, &[low, high])
            }
        }
    }

    fn declare(&mut self, class: Class, slot: &Slot, vertices: Option<u32>) -> (Variable, Id) {
        let (code, own) = (&mut self.code, slot.variable);
        let ty = code.vector(slot.ty.scalar, slot.ty.rows);
        let whole = vertices.map_or(ty, |vertices| code.array(ty, vertices));
        let variable = code.variable(class, whole);
        code.decorate(variable.id, Decoration::Location, &[slot.location.0]);
        if own.component > 0 {
            code.decorate(variable.id, Decoration::Component, &[own.component]);
        }
        if own.patch {
            code.decorate(variable.id, Decoration::Patch, &[]);
        }
        if (class, code.stage) == (Class::Input, Stage::Fragment) {
            code.decorate(variable.id, Decoration::Flat, &[]);
        }
        (variable, ty)
    }

    /// The components of an input.
    pub fn input(&mut self, slot: &Slot) -> Vec<Id> {
        let vertices = match self.code.stage {
            Stage::TessellationControl | Stage::TessellationEvaluation if !slot.variable.patch => Some(PATCH_VERTICES),
            Stage::Geometry => Some(1),
            _ => None,
        };
        let (variable, ty) = self.declare(Class::Input, slot, vertices);
        let value = self.code.load(variable, &Vec::from_iter(vertices.map(|_| 0)), ty);
        let component = |at| self.code.compute(Op::CompositeExtract, slot.ty.scalar, &[value, at]);
        if slot.ty.rows == 1 { vec![value] } else { (0..slot.ty.rows).map(component).collect() }
    }

    pub fn output(&mut self, slot: &Slot, components: &[Id]) {
        let index = self.invocation.filter(|_| !slot.variable.patch);
        let (variable, ty) = self.declare(Class::Output, slot, index.map(|_| 1));
        let value = self.code.gather(slot.ty.scalar, components);
        self.code.store(variable, index.as_slice(), ty, value);
    }

    /// Sets the stage up to pass one point on.
    pub fn new(stage: Stage) -> Self {
        let (mut code, mut invocation) = (Assembler::new(stage), None);
        match stage {
            Stage::Vertex => {}
            Stage::TessellationControl => {
                code.require(Capability::Tessellation);
                code.mode(Mode::OutputVertices, &[1]);
                let (int, float, one) = (code.scalar(Scalar::I32), code.scalar(Scalar::F32), code.float(1.0));
                let index = code.built_in(Class::Input, int, BuiltIn::InvocationId);
                invocation = Some(code.load(index, &[], int));
                for (built_in, length) in [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)] {
                    let ty = code.array(float, length);
                    let levels = code.built_in(Class::Output, ty, built_in);
                    code.decorate(levels.id, Decoration::Patch, &[]);
                    for index in 0..length {
                        let index = code.uint(index);
                        code.store(levels, &[index], float, one);
                    }
                }
            }
            Stage::TessellationEvaluation => {
                code.require(Capability::Tessellation);
                let modes = [Mode::Triangles, Mode::PointMode, Mode::SpacingEqual, Mode::VertexOrderCcw];
                modes.into_iter().for_each(|mode| code.mode(mode, &[]));
            }
            Stage::Geometry => {
                code.require(Capability::Geometry);
                [Mode::InputPoints, Mode::OutputPoints].into_iter().for_each(|mode| code.mode(mode, &[]));
                [Mode::Invocations, Mode::OutputVertices].into_iter().for_each(|mode| code.mode(mode, &[1]));
            }
            Stage::Fragment => code.mode(Mode::OriginUpperLeft, &[]),
            Stage::Compute | Stage::Task | Stage::Mesh => code.mode(Mode::LocalSize, &[1, 1, 1]),
            Stage::RayGeneration
            | Stage::Intersection
            | Stage::AnyHit
            | Stage::ClosestHit
            | Stage::Miss
            | Stage::Callable => {}
        }
        Self { code, words: Vec::new(), invocation }
    }

    /// The column and row of the point with this index.
    pub fn pixel(&mut self, point: Id) -> [Id; 2] {
        let rows = self.code.uint(ROWS);
        [Op::UDiv, Op::UMod].map(|op| self.code.compute(op, Scalar::U32, &[point, rows]))
    }

    pub fn place(&mut self, point: Id, width: u32) {
        let (pixel, code) = (self.pixel(point), &mut self.code);
        let mut position = Vec::new();
        for (at, size) in pixel.into_iter().zip([width, ROWS].map(f64::from)) {
            let (step, first) = (code.float(2.0 / size), code.float(1.0 / size - 1.0));
            let at = code.compute(Op::ConvertUToF, Scalar::F32, &[at]);
            let at = code.compute(Op::FMul, Scalar::F32, &[at, step]);
            position.push(code.compute(Op::FAdd, Scalar::F32, &[at, first]));
        }
        position.extend([code.float(0.5), code.float(1.0)]);
        match code.stage {
            Stage::TessellationEvaluation => code.require(Capability::TessellationPointSize),
            Stage::Geometry => code.require(Capability::GeometryPointSize),
            _ => {}
        }
        for (built_in, components) in [(BuiltIn::Position, &position[..]), (BuiltIn::PointSize, &position[3..])] {
            let (ty, value) = (code.vector(Scalar::F32, components.len() as u32), code.gather(Scalar::F32, components));
            let variable = code.built_in(Class::Output, ty, built_in);
            code.store(variable, &[], ty, value);
        }
        if code.stage == Stage::Geometry {
            code.emit_vertex();
        }
    }
}
