//! Renders a scene a second time, with programs that record bits in a buffer. It judges none of the scene's checks.

use std::sync::Arc;

use ash::vk;

use crate::emitter::Program;
use crate::emitter::reflection::{Binding, Scalar, Set, Stage};
use crate::gpu::PipelineCache;
use crate::harness::{Halt, Harness};
use crate::plan::{DeviceCaps, Feature, Plan};
use crate::scene::{
    Bind, BindTarget, Buffer, BufferView, Check, Comparison, Data, Descriptor, ProgramId, Scene, Step, Value,
    ValueProbe, ValuesAt,
};
use crate::texel::Number;

/// No device asks more of a storage buffer's offset.
const ALIGNMENT: u64 = 256;

/// A program that records, with the binding and the length of its buffer.
pub(crate) struct Recording {
    pub program: Arc<Program>,
    pub binding: Binding,
    pub words: u32,
}

/// A scene that is to be rendered so.
pub(crate) struct Rerun {
    /// It has no checks, and its programs compile with the user's lines.
    pub scene: Scene,
    /// A script may fill bindings that no shader declares.
    first_unfilled: Binding,
}

/// What each program has recorded.
pub(crate) struct Bits {
    bytes: Vec<u8>,
    /// Where each program's part starts.
    offsets: Vec<u64>,
}

impl Bits {
    pub fn get(&self, program: usize, bit: u32) -> Option<bool> {
        let byte = self.bytes.get(self.offsets[program] as usize + bit as usize / 8)?;
        Some(byte >> (bit % 8) & 1 == 1)
    }
}

/// What a device lacks for a stage to write a buffer.
pub(crate) fn lack_to_record(stage: Stage, caps: &DeviceCaps) -> Option<Feature> {
    let feature = match stage {
        Stage::Fragment => Feature::FragmentStoresAndAtomics,
        Stage::Vertex | Stage::TessellationControl | Stage::TessellationEvaluation | Stage::Geometry => {
            Feature::VertexPipelineStoresAndAtomics
        }
        _ => return None,
    };
    (!caps.has_feature(feature)).then_some(feature)
}

impl Rerun {
    pub fn of(scene: &Scene) -> Self {
        let mut scene = scene.clone();
        scene.steps.retain(|step| !matches!(step.value, Step::Check(_)));
        for shaders in &mut scene.programs {
            shaders.value.options.user_lines = true;
            shaders.value.uniform_checks.clear();
        }
        let ends = inputs(&mut scene).flat_map(|(_, binds)| binds).filter_map(|bind| match bind.target {
            BindTarget::Slot { set: Set(0), binding, .. } => Some(binding.0.saturating_add(1)),
            _ => None,
        });
        let first_unfilled = Binding(ends.max().unwrap_or(0));
        Self { scene, first_unfilled }
    }

    /// A binding of set 0 that neither the scene nor a program of it has.
    pub fn free_binding(&self, program: &Program) -> Binding {
        let declared = program.reflection.resources.iter().filter(|resource| resource.set == Set(0));
        declared.map(|resource| Binding(resource.binding.0.saturating_add(1))).fold(self.first_unfilled, Ord::max)
    }

    /// `recordings` stand in the places of the scene's programs.
    pub fn render(
        mut self,
        harness: &mut Harness,
        pipelines: &mut PipelineCache,
        recordings: &[Option<&Recording>],
    ) -> Result<Bits, Halt> {
        let offsets = add_buffer(&mut self.scene, recordings);
        let programs: Vec<_> = recordings.iter().map(|each| Some(Arc::clone(&each.as_ref()?.program))).collect();
        let plan = Plan::new(&self.scene, &programs, harness.caps())?;
        Ok(Bits { bytes: harness.read_back(&plan, pipelines)?, offsets })
    }
}

impl Recording {
    fn bytes(&self) -> u64 {
        4 * u64::from(self.words)
    }
}

/// The program and the binds of each step that has them.
fn inputs(scene: &mut Scene) -> impl Iterator<Item = (ProgramId, &mut Vec<Bind>)> {
    scene.steps.iter_mut().filter_map(|step| match &mut step.value {
        Step::Draw(draw) => Some((draw.program, &mut draw.binds)),
        Step::Dispatch(dispatch) => Some((dispatch.program, &mut dispatch.binds)),
        _ => None,
    })
}

/// Gives every program a part of one new buffer, which the scene then reads back. Returns where each part starts.
fn add_buffer(scene: &mut Scene, programs: &[Option<&Recording>]) -> Vec<u64> {
    let mut offsets = Vec::new();
    let mut size = 0;
    for program in programs {
        offsets.push(size);
        size += program.map_or(0, |program| program.bytes().next_multiple_of(ALIGNMENT));
    }
    let Some(span) = scene.programs.first().filter(|_| size > 0).map(|first| first.span.clone()) else {
        return offsets;
    };
    let buffer = scene.add_buffer(span.with(Buffer::new("shaderproof record", vec![0; size as usize])));
    for (id, binds) in inputs(scene) {
        if let Some(program) = programs[id.0].filter(|program| program.bytes() > 0) {
            let ty = Some(vk::DescriptorType::STORAGE_BUFFER);
            let view = BufferView { offset: offsets[id.0], range: Some(program.bytes()), ..buffer.into() };
            let target = BindTarget::Slot { set: Set(0), binding: program.binding, ty };
            binds.push(Bind::new(&span, target, Value::Descriptors(vec![Descriptor::Buffer(view)])));
        }
    }
    // Only a check brings bytes back, and nothing judges this one.
    let probe = ValueProbe {
        data: Data::Buffer(buffer),
        at: ValuesAt::Offsets(vec![(Scalar::U32, 0)]),
        comparison: Comparison::Equal,
        expected: vec![Number::Int(0)],
    };
    scene.steps.push(span.with(Step::Check(Box::new(Check::Values(probe)))));
    offsets
}
