//! Finds the indices that leave an array in a block, or pick a descriptor that nothing binds.
//!
//! What they read is undefined, and yet lavapipe gives the same zeros each time, so that no golden would show it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use ash::vk::DescriptorType;

use crate::emitter::coverage::{self, BoundElements, Index, Instrumented};
use crate::emitter::reflection::Binding;
use crate::emitter::source::{SourceFile, Spanned};
use crate::emitter::{Diagnostic, Program};
use crate::files;
use crate::gpu::PipelineCache;
use crate::harness::{Halt, Harness};
use crate::instrumented::{Recording, Rerun, lack_to_record};
use crate::plan::{DeviceCaps, Feature};
use crate::resolve::{Action, Resolved, resolve};
use crate::scene::{Requirement, Scene, Shaders, Strictness};

/// An index that left its range.
pub(crate) struct Overrun {
    /// Which of the scene's programs has it.
    pub program: usize,
    pub index: Index,
    pub error: Diagnostic,
}

/// Keep one to search many variations of a scene quickly.
#[derive(Default)]
pub(crate) struct OverrunFinder {
    pipelines: PipelineCache,
}

impl OverrunFinder {
    /// It renders the scene once if that has any index to test. Scripts and captures are taken as they are.
    pub fn find(&mut self, harness: &mut Harness, scene: &Scene) -> Result<Vec<Overrun>, Halt> {
        let is_robust = scene.requirements.iter().any(|each| each.value == robustness());
        self.find_among(harness, scene, |index| index.is_of_descriptors || !is_robust)
    }

    /// Only those that pick a descriptor. A driver may crash on one, so ask before rendering values nobody chose.
    #[cfg(feature = "cli")]
    pub fn find_of_descriptors(&mut self, harness: &mut Harness, scene: &Scene) -> Result<Vec<Overrun>, Halt> {
        let has_array = |program: &Arc<Program>| program.reflection.resources.iter().any(|it| !it.array.is_empty());
        if !harness.compile(scene)?.iter().flatten().any(has_array) {
            return Ok(Vec::new());
        }
        self.find_among(harness, scene, |index| index.is_of_descriptors)
    }

    fn find_among(
        &mut self,
        harness: &mut Harness,
        scene: &Scene,
        is_fault: impl Fn(&Index) -> bool,
    ) -> Result<Vec<Overrun>, Halt> {
        if scene.rules.strictness != Strictness::Strict {
            return Ok(Vec::new());
        }
        let programs = harness.compile(scene)?;
        let bound = bound_elements(&resolve(scene, &programs)?);
        let may_overrun = |(program, bound): (&Option<Arc<Program>>, _)| {
            let guarded = program.as_ref().map(|program| guard(program, Binding(u32::MAX), harness.caps(), bound));
            guarded.is_some_and(|it| it.sites.iter().any(|(index, bit)| bit.is_some() && is_fault(index)))
        };
        if !programs.iter().zip(&bound).any(may_overrun) {
            return Ok(Vec::new());
        }

        let rerun = Rerun::of(scene);
        let mut recordings = Vec::new();
        let mut sites = BTreeSet::new();
        for (at, program) in harness.compile(&rerun.scene)?.into_iter().enumerate() {
            recordings.push(program.map(|program| {
                let binding = rerun.free_binding(&program);
                let guarded = guard(&program, binding, harness.caps(), &bound[at]);
                sites.extend(guarded.sites.into_iter().filter_map(|(index, bit)| Some((at, index, bit?))));
                Recording { program: Arc::new(guarded.program), binding, words: guarded.words }
            }));
        }
        let bits =
            rerun.render(harness, &mut self.pipelines, &Vec::from_iter(recordings.iter().map(Option::as_ref)))?;
        let met = sites.into_iter().filter(|(at, index, bit)| bits.get(*at, *bit) == Some(true) && is_fault(index));
        let mut met: Vec<_> = met.map(|(at, index, _)| (at, index)).collect();
        met.dedup();
        let overrun = |(program, index)| Overrun { error: describe(&index, &scene.programs[program]), program, index };
        Ok(met.into_iter().map(overrun).collect())
    }
}

/// What makes an access past a buffer harmless.
fn robustness() -> Requirement {
    Requirement::Feature(Feature::RobustBufferAccess.to_string())
}

/// A program that cannot be edited stays as it is.
fn guard(program: &Program, binding: Binding, caps: &DeviceCaps, bound: &BoundElements) -> Instrumented<Index> {
    let guarded = coverage::guard_indices(program, binding, |stage| lack_to_record(stage, caps).is_none(), bound);
    guarded.unwrap_or_else(|_| Instrumented {
        program: program.clone(),
        words: 0,
        sites: Vec::new(),
        without_sites: Vec::new(),
    })
}

/// For each program, the elements that any of its draws or dispatches binds.
fn bound_elements(resolved: &Resolved) -> Vec<BoundElements> {
    let mut programs = vec![BTreeMap::<_, BTreeSet<u32>>::new(); resolved.scene.programs.len()];
    for op in &resolved.ops {
        let inputs = match &op.action {
            Action::Draw(draw) => &draw.inputs,
            Action::Dispatch(dispatch) => &dispatch.inputs,
            _ => continue,
        };
        for fed in &inputs.bindings {
            let elements = programs[inputs.id.0].entry((fed.set, fed.binding)).or_default();
            match fed.ty {
                // As in any array of uniforms, what is not set is zero.
                DescriptorType::UNIFORM_BUFFER => elements.extend(0..fed.count),
                _ => elements.extend(fed.elements.keys()),
            }
        }
    }
    let as_runs = |(slot, elements)| (slot, runs(elements));
    programs.into_iter().map(|bindings| bindings.into_iter().map(as_runs).collect()).collect()
}

fn runs(elements: BTreeSet<u32>) -> Vec<Range<u32>> {
    let sorted = Vec::from_iter(elements);
    sorted.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as u32).collect()
}

fn describe(Index { line, array, is_of_descriptors }: &Index, shaders: &Spanned<Shaders>) -> Diagnostic {
    let error = match is_of_descriptors {
        true => Diagnostic::new(format!("the shader picks an element of `{array}` that nothing binds"))
            .help("bind that element, or keep the index among those that are bound"),
        false => Diagnostic::new(format!("an index of `{array}` lies outside it, which is undefined")).help(
            "mend the index or lengthen the data; or add `requires = [\"robustBufferAccess\"]` if the engine does",
        ),
    };
    // The lines of SPIR-V may name any file.
    let confinement = &shaders.options.confinement;
    let line = line.as_ref().filter(|(path, _)| confinement.iter().all(|within| within.admit(path).is_ok()));
    match line.and_then(|(path, line)| Some(SourceFile::read(&files::shortened(path)).ok()?.line(*line as usize))) {
        Some(span) => error.at(&span).note(&shaders.span, "the scene names the program here"),
        None => error.at(&shaders.span),
    }
}
