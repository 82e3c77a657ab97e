//! Takes a scene through the compiler, the planner, the executor and its probes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use serde::{Deserialize, Serialize};

use crate::check::probe;
use crate::emitter::reflection::Scalar;
use crate::emitter::source::{Span, Spanned};
use crate::emitter::target::Target;
use crate::emitter::{ClipDepth, Compiler, Diagnostic, ErrorKind, Options, Program};
pub use crate::gpu::{DeviceInfo, GpuError, Message, SetupError, Validation};
use crate::gpu::{Gpu, PipelineCache};
use crate::picture::Picture;
use crate::plan::{DeviceCaps, Feature, Plan, PlannedCheck, Test, Unlisted};
use crate::scene::{ProgramId, Refusal, Scene, Shaders, Step, Tolerance};
use crate::texel::Format;
use crate::trial;

/// How a [`Harness`] runs scenes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// A device's index or part of its name; `None` is the first discrete, integrated or CPU one.
    pub device: Option<String>,
    /// Which checks of the validation layer run.
    pub validation: Validation,
    /// The folder for compiled shaders; `None` compiles every time.
    pub cache: Option<PathBuf>,
    /// How long the device may take over a scene.
    pub timeout: Duration,
    /// Draw each program from its translation to this target. It needs the `cross` feature.
    pub via: Option<Target>,
}

impl Default for Config {
    /// The default device and cache, validation on, and a minute to a scene.
    fn default() -> Self {
        Self {
            device: None,
            validation: Validation::On,
            cache: crate::emitter::default_cache_folder(),
            timeout: Duration::from_secs(60),
            via: None,
        }
    }
}

impl Config {
    /// A compiler that uses its cache.
    pub fn compiler(&self) -> Compiler {
        self.cache.as_ref().map_or_else(Compiler::new, Compiler::with_cache)
    }
}

/// Why a scene gave no [`Execution`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    /// It is wrong, or needs what is not there.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The device was lost.
    #[error("{0}")]
    Lost(String),
    /// The device did not finish in time, and may still be working.
    #[error("the device did not finish in time")]
    TimedOut,
}

/// An expectation that did not hold.
#[derive(Clone, Debug)]
pub struct ProbeFailure {
    /// Its line, with the expected and actual values.
    pub diagnostic: Diagnostic,
    /// The image that it looked at. Of several failures on one read, only the first has it.
    pub picture: Option<Picture>,
}

/// A picture that awaits comparison with its golden.
#[derive(Clone, Debug)]
pub struct Capture {
    /// The golden's name within the scene.
    pub name: String,
    /// What was rendered.
    pub picture: Picture,
    /// How far the golden may be from it.
    pub tolerance: Tolerance,
    /// What asked for the comparison.
    pub span: Span,
}

/// What running a scene showed, goldens aside.
#[derive(Clone, Debug)]
#[must_use]
pub struct Execution {
    /// Its compiled programs.
    pub programs: Vec<Arc<Program>>,
    /// The probes that were judged, whether or not they held.
    pub checks: usize,
    /// Those that did not hold, up to [`Execution::MAX_FAILURES`], and any failure of Vulkan itself.
    pub failures: Vec<ProbeFailure>,
    /// The pictures to compare with goldens.
    pub captures: Vec<Capture>,
    /// What the validation layer said.
    pub messages: Vec<Message>,
    /// The last state of each image that a probe read, by name, if the harness keeps pictures.
    pub(crate) probed: Option<BTreeMap<String, Picture>>,
}

impl Execution {
    /// The most failed probes that are reported for one scene.
    pub const MAX_FAILURES: usize = 20;
    /// Once their pictures take this much, further failures come without one.
    const MAX_FAILURE_BYTES: usize = 256 << 20;

    /// Fails it if it judged nothing and has nothing to compare, as when its fragment stage has no output.
    pub(crate) fn require_a_check(&mut self, scene: &Path) {
        if self.checks + self.captures.len() + self.failures.len() == 0 {
            let error =
                Diagnostic::in_file(scene, "the scene checks nothing: no output has a golden or an expectation");
            self.failures.push(ProbeFailure { diagnostic: error, picture: None });
        }
    }

    fn judge(&mut self, checks: &[PlannedCheck], sources: &[&[u8]]) {
        let (mut pictured, mut kept) = (Vec::new(), BTreeSet::new());
        for PlannedCheck { span, subject, test } in checks {
            let bytes = sources[subject.source];
            let picture = || subject.raster.map(|raster| probe::picture(raster, bytes));
            let verdict = match (test, subject.raster) {
                (Test::Golden(name, tolerance), Some(raster)) => {
                    let (name, picture) = (name.clone(), probe::picture(raster, bytes));
                    self.captures.push(Capture { name, picture, tolerance: *tolerance, span: span.clone() });
                    continue;
                }
                (&Test::Pixels { rect, from_top, expected, margins, linear }, Some(raster)) => {
                    probe::pixels(raster, bytes, rect, from_top, expected, margins, linear)
                }
                (Test::Golden(..) | Test::Pixels { .. }, None) => Err("is not an image".into()),
                (Test::Values { fields, comparison, expected }, _) => {
                    probe::values(bytes, fields, comparison, expected)
                }
                (Test::Alike(other, metric), _) => probe::alike(subject.raster, bytes, sources[other.source], metric)
                    .map_err(|fault| format!("is not like `{}`: {fault}", other.name)),
            };
            self.checks += 1;
            if let Some(probed) = &mut self.probed
                && kept.insert(subject.source)
            {
                probed.extend(picture().map(|picture| (subject.name.clone(), picture)));
            }
            if let (Err(fault), true) = (verdict, self.failures.len() < Self::MAX_FAILURES) {
                let held =
                    self.failures.iter().flat_map(|failure| &failure.picture).map(|picture| picture.texels.len());
                let has_room = held.sum::<usize>() < Self::MAX_FAILURE_BYTES;
                let picture = if has_room && !pictured.contains(&subject.source) { picture() } else { None };
                pictured.push(subject.source);
                self.failures
                    .push(ProbeFailure { diagnostic: span.error(format!("`{}` {fault}", subject.name)), picture });
            }
        }
    }
}

/// A device and a compiler, kept for any number of scenes. Clones share both, and may run on other threads.
#[derive(Clone)]
pub struct Harness {
    compiler: Arc<Compiler>,
    pub(crate) via: Option<Target>,
    pub(crate) gpu: Gpu,
    /// Whether pictures are wanted even of checks that hold.
    pub(crate) keeps_pictures: bool,
}

impl Harness {
    /// Opens the device.
    pub fn new(config: &Config) -> Result<Self, SetupError> {
        Self::with_compiler(config, Arc::new(config.compiler()))
    }

    /// Opens the device, and shares a compiler.
    pub fn with_compiler(config: &Config, compiler: Arc<Compiler>) -> Result<Self, SetupError> {
        Ok(Self {
            compiler,
            via: config.via,
            keeps_pictures: false,
            gpu: Gpu::open(config.device.as_deref(), config.validation, config.timeout)?,
        })
    }

    pub(crate) fn for_another_thread(&self) -> Self {
        Self { gpu: self.gpu.for_another_thread(), ..self.clone() }
    }

    /// The device in use.
    pub fn device(&self) -> &DeviceInfo {
        self.gpu.info()
    }

    /// What the device offers.
    pub(crate) fn caps(&self) -> &DeviceCaps {
        self.gpu.caps()
    }

    /// The compiler in use.
    pub fn compiler(&self) -> &Arc<Compiler> {
        &self.compiler
    }

    /// Compiles, plans and runs a scene. Nothing carries over from one scene to the next.
    pub fn execute(&mut self, scene: &Scene) -> Result<Execution, Halt> {
        let programs = self.compile(scene)?;
        let plan = Plan::new(scene, &programs, self.caps())?;
        plan.unlisted.iter().try_for_each(|unlisted| self.try_unlisted(unlisted))?;
        let execution = self.run_plan(&plan, &mut PipelineCache::default())?;
        Ok(Execution { programs: programs.into_iter().flatten().collect(), ..execution })
    }

    /// Skips the scene unless the device handles what it does not list.
    fn try_unlisted(&mut self, Spanned { value: unlisted, span }: &Spanned<Unlisted>) -> Result<(), Halt> {
        let (trial, caps) = (trial::scene(span, *unlisted), self.caps());
        let plan =
            compile_programs(&self.compiler, &trial, None).and_then(|programs| Plan::new(&trial, &programs, caps));
        match plan.ok().map(|plan| self.run_plan(&plan, &mut PipelineCache::default())).transpose()? {
            Some(Execution { checks: 1, failures, .. }) if failures.is_empty() => Ok(()),
            _ => {
                Err(Refusal::Lacking(span.error(format!("the device lacks {unlisted}, and fails a trial of them")))
                    .into())
            }
        }
    }

    /// Compiles a scene's programs for this device, as [`Plan::new`] takes them.
    pub(crate) fn compile(&self, scene: &Scene) -> Result<Vec<Option<Arc<Program>>>, Refusal> {
        Plan::check_requirements(scene, self.caps())?;
        let programs = compile_programs(&self.compiler, scene, Some(self.caps()))?;
        match self.via {
            None => Ok(programs),
            #[cfg(feature = "cross")]
            Some(target) => crate::via::round_trip(target, scene, programs, &self.compiler, self.caps()),
            #[cfg(not(feature = "cross"))]
            Some(target) => Err(Diagnostic::new(format!("{target} needs the `cross` feature")).into()),
        }
    }

    /// Runs a plan and judges its probes. `pipelines` may be kept between plans, to reuse what they share.
    pub(crate) fn run_plan(&mut self, plan: &Plan, pipelines: &mut PipelineCache) -> Result<Execution, Halt> {
        let programs = plan.pipelines.iter().map(|pipeline| Arc::clone(&pipeline.code.0)).collect();
        let mut execution = Execution {
            programs,
            checks: 0,
            failures: Vec::new(),
            captures: Vec::new(),
            messages: Vec::new(),
            probed: self.keeps_pictures.then(BTreeMap::new),
        };
        let mut messages = Vec::new();
        match self.gpu.run(plan, pipelines, &mut |checks, sources| execution.judge(checks, sources), &mut messages) {
            Ok(()) => {}
            Err(error @ (GpuError::LayerTooOld(_) | GpuError::Lacks(_))) => {
                return Err(Refusal::Lacking(Diagnostic::new(error.to_string())).into());
            }
            Err(GpuError::TimedOut) => return Err(Halt::TimedOut),
            Err(error @ GpuError::Call(_, vk::Result::ERROR_DEVICE_LOST)) => return Err(Halt::Lost(error.to_string())),
            Err(error) => {
                execution.failures.push(ProbeFailure { diagnostic: Diagnostic::new(error.to_string()), picture: None })
            }
        }
        Ok(Execution { messages, ..execution })
    }
}

fn lacks_double_attributes(caps: &DeviceCaps) -> bool {
    let mut formats = (1..=4).filter_map(|count| Format::of(Scalar::F64, count));
    formats.any(|format| !caps.format(format).buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER))
}

/// What a device lacks that its programs can make up for.
#[derive(Clone, Copy, Default)]
struct Lacks {
    double_attributes: bool,
    depth_clip_control: bool,
}

/// Each program of a scene, with its options on a device that has these lacks.
fn programs_for(scene: &Scene, lacks: Lacks) -> impl Iterator<Item = (&Spanned<Shaders>, Options)> {
    let mut draws_points = vec![false; scene.programs.len()];
    for step in &scene.steps {
        if let Step::Draw(draw) = &step.value {
            let ProgramId(index) = draw.program;
            draws_points[index] |= draw.state.topology == vk::PrimitiveTopology::POINT_LIST
                || draw.state.polygon_mode == vk::PolygonMode::POINT;
        }
    }
    scene.programs.iter().zip(draws_points).map(move |(shaders, draws_points)| {
        let mut options = shaders.options.clone();
        options.draws_points |= draws_points;
        options.split_double_attributes |= lacks.double_attributes;
        if lacks.depth_clip_control {
            options.clip_depth = ClipDepth::Remap;
        }
        (shaders, options)
    })
}

/// Starts glslang on a scene's first program while the device is unknown, unless the cache has it for some device.
#[cfg(feature = "cli")]
pub(crate) fn compile_ahead(compiler: &Compiler, scene: &Scene) {
    let devices = [(false, false), (true, false), (false, true), (true, true)]
        .map(|(double_attributes, depth_clip_control)| Lacks { double_attributes, depth_clip_control });
    let firsts: Vec<_> = devices.into_iter().filter_map(|lacks| programs_for(scene, lacks).next()).collect();
    if let Some((shaders, options)) = firsts.first()
        && !firsts.iter().any(|(shaders, options)| compiler.is_cached(&shaders.source, options))
    {
        // The harness compiles it again, and reports any error.
        let _ = compiler.compile(&shaders.source, options);
    }
}

/// Compiles a scene's programs, making up in them for what the device, if one is given, lacks.
pub(crate) fn compile_programs(
    compiler: &Compiler,
    scene: &Scene,
    caps: Option<&DeviceCaps>,
) -> Result<Vec<Option<Arc<Program>>>, Refusal> {
    let lacks = caps.map_or_else(Lacks::default, |caps| Lacks {
        double_attributes: lacks_double_attributes(caps),
        depth_clip_control: !caps.has_feature(Feature::DepthClipControl),
    });
    let compile = |(Spanned { value: shaders, span }, options): (&Spanned<Shaders>, Options)| match (
        compiler.compile(&shaders.source, &options),
        shaders.must_not_compile,
    ) {
        (Ok(program), false) => Ok(Some(Arc::new(program))),
        (Ok(_), true) => Err(span.error("the program links, and the script says that it must not").into()),
        (Err(error), true) if error.kind == ErrorKind::Unlinkable => Ok(None),
        (Err(error), _) => Err(error.at(span).into()),
    };
    programs_for(scene, lacks).map(compile).collect()
}
