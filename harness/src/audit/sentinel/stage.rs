//! One stage of the probe: its inputs, its outputs, and the point that it passes on.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, Op, StorageClass as Class};

use super::assembler::{Assembler, Id, Variable};
use crate::emitter::SpirvVersion;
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

/// Has a tessellation control stage make one point of its patch, and gives the index of its invocation.
fn control_one_point(code: &mut Assembler) -> Id {
    let float = code.scalar(Scalar::F32);
    let one = code.float(1.0);
    for (built_in, length) in [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)] {
        let ty = code.array(float, length);
        let levels = code.built_in(Class::Output, ty, built_in);
        code.decorate(levels.id, Decoration::Patch, &[]);
        for index in 0..length {
            let index = code.uint(index);
            code.store(levels, &[index], float, one);
        }
    }
    let int = code.scalar(Scalar::I32);
    let index = code.built_in(Class::Input, int, BuiltIn::InvocationId);
    code.load(index, &[], int)
}

/// The indices of each component of a slot, after that of its vertex if it has one.
fn component_paths(slot: &Slot) -> impl Iterator<Item = Option<u32>> {
    let rows = slot.ty.rows;
    (0..rows).map(move |row| (rows > 1).then_some(row))
}

impl StageProbe {
    /// Sets the stage up to pass one point on. It is one that [`stand_in`](super::lineup::stand_in) gives,
    /// or a generation stage that completes a ray-tracing pipeline.
    pub fn new(stage: Stage) -> Self {
        let (capability, modes): (_, &[(Mode, &[u32])]) = match stage {
            Stage::TessellationControl => (Capability::Tessellation, &[(Mode::OutputVertices, &[1])]),
            Stage::TessellationEvaluation => (
                Capability::Tessellation,
                &[
                    (Mode::Triangles, &[]),
                    (Mode::PointMode, &[]),
                    (Mode::SpacingEqual, &[]),
                    (Mode::VertexOrderCcw, &[]),
                ],
            ),
            Stage::Geometry => (
                Capability::Geometry,
                &[
                    (Mode::InputPoints, &[]),
                    (Mode::OutputPoints, &[]),
                    (Mode::Invocations, &[1]),
                    (Mode::OutputVertices, &[1]),
                ],
            ),
            Stage::Fragment => (Capability::Shader, &[(Mode::OriginUpperLeft, &[])]),
            Stage::Compute => (Capability::Shader, &[(Mode::LocalSize, &[1, 1, 1])]),
            Stage::RayGeneration => (Capability::RayTracingKHR, &[]),
            _ => (Capability::Shader, &[]),
        };
        let mut code = Assembler::new(stage);
        if stage == Stage::RayGeneration {
            code.module.require_version(SpirvVersion { minor: 4 });
            code.module.require_extension("SPV_KHR_ray_tracing");
        }
        code.module.require(capability);
        for (mode, operands) in modes {
            code.module.add_mode(*mode, operands);
        }
        let invocation = (stage == Stage::TessellationControl).then(|| control_one_point(&mut code));
        Self { code, words: Vec::new(), invocation }
    }

    fn declare(&mut self, class: Class, slot: &Slot, vertices: Option<u32>) -> Variable {
        let code = &mut self.code;
        code.allow_storage(class, slot.ty.scalar);
        let ty = code.vector(slot.ty.scalar, slot.ty.rows);
        let whole = vertices.map_or(ty, |vertices| code.array(ty, vertices));
        let variable = code.variable(class, whole);
        code.decorate(variable.id, Decoration::Location, &[slot.location.0]);
        if slot.variable.component > 0 {
            code.decorate(variable.id, Decoration::Component, &[slot.variable.component]);
        }
        if slot.variable.patch {
            code.decorate(variable.id, Decoration::Patch, &[]);
        }
        if class == Class::Input && code.stage() == Stage::Fragment {
            code.decorate(variable.id, Decoration::Flat, &[]);
        }
        variable
    }

    /// The components of an input. Each is loaded alone, as one of 16 bits can be no part of a value.
    pub fn input(&mut self, slot: &Slot) -> Vec<Id> {
        let vertices = match self.code.stage() {
            Stage::TessellationControl | Stage::TessellationEvaluation if !slot.variable.patch => Some(PATCH_VERTICES),
            Stage::Geometry => Some(1),
            _ => None,
        };
        let variable = self.declare(Class::Input, slot, vertices);
        let ty = self.code.scalar(slot.ty.scalar);
        let load = |component: Option<u32>| {
            let indices: Vec<_> = vertices.map(|_| 0).into_iter().chain(component).collect();
            self.code.load(variable, &indices, ty)
        };
        component_paths(slot).map(load).collect()
    }

    pub fn output(&mut self, slot: &Slot, components: &[Id]) {
        let vertex = self.invocation.filter(|_| !slot.variable.patch);
        let variable = self.declare(Class::Output, slot, vertex.map(|_| 1));
        let ty = self.code.scalar(slot.ty.scalar);
        for (component, value) in component_paths(slot).zip(components) {
            let component = component.map(|index| self.code.uint(index));
            let indices: Vec<_> = vertex.into_iter().chain(component).collect();
            self.code.store(variable, &indices, ty, *value);
        }
    }

    /// The index of the point that a vertex stage is at.
    pub fn vertex_index(&mut self) -> Id {
        let uint = self.code.scalar(Scalar::U32);
        let index = self.code.built_in(Class::Input, uint, BuiltIn::VertexIndex);
        self.code.load(index, &[], uint)
    }

    /// The column and row of the point with this index.
    pub fn pixel(&mut self, point: Id) -> [Id; 2] {
        let rows = self.code.uint(ROWS);
        [Op::UDiv, Op::UMod].map(|op| self.code.compute(op, Scalar::U32, &[point, rows]))
    }

    /// Puts the point on its pixel of a picture that has `width` columns.
    pub fn place(&mut self, point: Id, width: u32) {
        let pixel = self.pixel(point);
        let code = &mut self.code;
        let mut position = Vec::new();
        for (at, size) in pixel.into_iter().zip([width, ROWS].map(f64::from)) {
            let step = code.float(2.0 / size);
            let first = code.float(1.0 / size - 1.0);
            let at = code.compute(Op::ConvertUToF, Scalar::F32, &[at]);
            let at = code.compute(Op::FMul, Scalar::F32, &[at, step]);
            position.push(code.compute(Op::FAdd, Scalar::F32, &[at, first]));
        }
        position.extend([code.float(0.5), code.float(1.0)]);
        match code.stage() {
            Stage::TessellationEvaluation => code.module.require(Capability::TessellationPointSize),
            Stage::Geometry => code.module.require(Capability::GeometryPointSize),
            _ => {}
        }
        for (built_in, components) in [(BuiltIn::Position, &position[..]), (BuiltIn::PointSize, &position[3..])] {
            let ty = code.vector(Scalar::F32, components.len() as u32);
            let value = code.gather(Scalar::F32, components);
            let variable = code.built_in(Class::Output, ty, built_in);
            code.store(variable, &[], ty, value);
        }
        if code.stage() == Stage::Geometry {
            code.module.append(Op::EmitVertex, &[]);
        }
    }
}
