//! Takes a scene through the compiler, `resolve` and the Vulkan executor.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use serde::{Deserialize, Serialize};

use crate::emitter::reflection::Scalar;
use crate::emitter::source::Spanned;
use crate::emitter::target::Target;
use crate::emitter::{ClipDepth, Compiler, Diagnostic, ErrorKind, Options, Program, ProgramSource};
use crate::executor::{self, Executor, Fault};
pub use crate::executor::{Capture, Execution, Halt, ProbeFailure};
use crate::gl::OpenGl;
pub use crate::gpu::{DeviceInfo, GpuError, Message, PassTime, SetupError, Validation};
use crate::gpu::{Gpu, PipelineCache};
use crate::plan::{DeviceCaps, Feature, Plan, Unlisted};
use crate::resolve::{Resolved, Serving, Sink, resolve};
use crate::scene::{Refusal, Scene, Step};
use crate::texel::Format;
use crate::{stand_ins, trial};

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
    /// Have a [`Tester`](crate::Tester) compare each output with what this API draws, instead of with a golden.
    pub against: Option<Against>,
}

/// Another API, which draws the same scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Against {
    /// The machine's OpenGL or OpenGL ES.
    Gl,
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
            against: None,
        }
    }
}

impl Config {
    /// A compiler that uses its cache.
    pub fn compiler(&self) -> Compiler {
        self.cache.as_ref().map_or_else(Compiler::new, Compiler::with_cache)
    }
}

/// A device and a compiler, kept for any number of scenes. Clones share both, and may run on other threads.
#[derive(Clone)]
pub struct Harness {
    compiler: Arc<Compiler>,
    pub(crate) via: Option<Target>,
    pub(crate) gpu: Gpu,
    /// What outputs are compared with, if not goldens.
    pub(crate) opengl: Option<OpenGl>,
    device: DeviceInfo,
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
        let gpu = Gpu::open(config.device.as_deref(), config.validation, config.timeout)?;
        let opengl = config.against.map(|Against::Gl| OpenGl::open(gpu.info())).transpose()?;
        let device = DeviceInfo { opengl: opengl.as_ref().map(|opengl| opengl.driver.clone()), ..gpu.info().clone() };
        Ok(Self { compiler, via: config.via, gpu, opengl, device, keeps_pictures: false })
    }

    pub(crate) fn for_another_thread(&self) -> Self {
        Self { gpu: self.gpu.for_another_thread(), ..self.clone() }
    }

    /// The device in use.
    pub fn device(&self) -> &DeviceInfo {
        &self.device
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
        let resolved = resolve(scene, &programs)?;
        let keeps_pictures = self.keeps_pictures;
        let mut execution = executor::execute(self, &resolved, keeps_pictures)?;
        execution.take_programs(scene, &programs);
        Ok(execution)
    }

    /// Skips the scene unless the device handles what it does not list.
    fn try_unlisted(&mut self, Spanned { value: unlisted, span }: &Spanned<Unlisted>) -> Result<(), Halt> {
        let trial = trial::scene(span, *unlisted);
        let programs = compile_programs(&self.compiler, &trial, None);
        let plan = programs.and_then(|programs| Plan::new(&trial, &programs, self.caps()));
        match plan.ok().map(|plan| self.run_plan(&plan, &mut PipelineCache::default())).transpose()? {
            Some(Execution { checks: 1, failures, .. }) if failures.is_empty() => Ok(()),
            _ => {
                let lack = span.error(format!("the device lacks {unlisted}, and fails a trial of them"));
                Err(Refusal::Lacking(lack).into())
            }
        }
    }

    /// Compiles a scene's programs for this device, as [`Plan::new`] takes them.
    pub(crate) fn compile(&self, scene: &Scene) -> Result<Vec<Option<Arc<Program>>>, Refusal> {
        scene.validate()?;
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
        let run = |sink: Sink, messages: &mut _| self.gpu.run(plan, pipelines, sink, messages).map_err(fault_of);
        let mut execution = executor::judge(self.keeps_pictures, run)?;
        execution.programs = plan.pipelines.iter().map(|pipeline| Arc::clone(&pipeline.code.0)).collect();
        Ok(execution)
    }

    /// Runs a plan, and gives the bytes that its last check would look at. It judges nothing.
    pub(crate) fn read_back(&mut self, plan: &Plan, pipelines: &mut PipelineCache) -> Result<Vec<u8>, Halt> {
        let mut bytes = Vec::new();
        let sink: Sink = &mut |_, contents| bytes = contents.last().map_or(Vec::new(), |last| last.bytes.to_vec());
        let mut messages = Vec::new();
        match self.gpu.run(plan, pipelines, sink, &mut messages).map_err(fault_of) {
            Ok(_) => Ok(bytes),
            Err(Fault::Halt(halt)) => Err(halt),
            Err(Fault::Failed(error)) => Err(Refusal::Invalid(error).into()),
        }
    }
}

/// The Vulkan executor.
impl Executor for Harness {
    fn run(&mut self, resolved: &Resolved, sink: Sink, messages: &mut Vec<Message>) -> Result<Vec<PassTime>, Fault> {
        let mut plan = Plan::lower(resolved, self.caps())?;
        if self.opengl.is_some() {
            plan.draw_lines_as_opengl(self.caps());
        }
        plan.unlisted.iter().try_for_each(|unlisted| self.try_unlisted(unlisted)).map_err(Fault::Halt)?;
        self.gpu.run(&plan, &mut PipelineCache::default(), sink, messages).map_err(fault_of)
    }
}

fn fault_of(error: GpuError) -> Fault {
    match error {
        GpuError::LayerTooOld(_) | GpuError::Lacks(_) => Refusal::Lacking(Diagnostic::new(error.to_string())).into(),
        GpuError::TimedOut => Fault::Halt(Halt::TimedOut),
        GpuError::Call(_, vk::Result::ERROR_DEVICE_LOST) => Fault::Halt(Halt::Lost(error.to_string())),
        _ => Fault::Failed(Diagnostic::new(error.to_string())),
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

/// The source and options of each program of a scene, on a device that has these lacks.
fn programs_for(
    scene: &Scene,
    lacks: Lacks,
) -> impl Iterator<Item = Result<(Cow<'_, ProgramSource>, Options), Refusal>> {
    let mut draws_points = vec![false; scene.programs.len()];
    for step in &scene.steps {
        if let Step::Draw(draw) = &step.value {
            draws_points[draw.program.0] |= draw.state.topology == vk::PrimitiveTopology::POINT_LIST
                || draw.state.polygon_mode == vk::PolygonMode::POINT;
        }
    }
    scene.programs.iter().zip(draws_points).map(move |(shaders, draws_points)| {
        let (source, mut options) = stand_ins::complete(shaders).map_err(|gap| scene.rules.unsupported.apply(gap))?;
        options.draws_points |= draws_points;
        options.split_double_attributes |= lacks.double_attributes;
        if lacks.depth_clip_control {
            options.clip_depth = ClipDepth::Remap;
        }
        Ok((source, options))
    })
}

/// Starts glslang on a scene's first program while the device is unknown, unless the cache has it for some device.
#[cfg(feature = "cli")]
pub(crate) fn compile_ahead(compiler: &Compiler, scene: &Scene) {
    let devices = [(false, false), (true, false), (false, true), (true, true)]
        .map(|(double_attributes, depth_clip_control)| Lacks { double_attributes, depth_clip_control });
    let firsts: Vec<_> = devices.into_iter().filter_map(|lacks| programs_for(scene, lacks).next()?.ok()).collect();
    if let Some((source, options)) = firsts.first()
        && !firsts.iter().any(|(source, options)| compiler.is_cached(source, options))
    {
        // The harness compiles it again, and reports any error.
        let _ = compiler.compile(source, options);
    }
}

/// Compiles a scene's programs, making up in them for what the device, if one is given, lacks.
pub(crate) fn compile_programs(
    compiler: &Compiler,
    scene: &Scene,
    caps: Option<&DeviceCaps>,
) -> Result<Vec<Option<Arc<Program>>>, Refusal> {
    let programs = compile_own(compiler, scene, caps)?;
    let Some(siblings) = &scene.siblings else { return Ok(programs) };
    let mut serving = Serving::new(scene, &programs)?;
    let mut is_unknown = false;
    let visited = serving.is_complete()
        || siblings
            .visit(&mut |sibling| {
                match compile_own(compiler, sibling, caps).and_then(|programs| Serving::new(sibling, &programs)) {
                    Ok(theirs) => serving.excuse(&theirs),
                    Err(_) => is_unknown = true,
                }
                if serving.is_complete() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
            .is_ok();
    // A sibling that cannot be read or compiled fails by itself, and may be the one that a bind is for.
    if visited && !is_unknown {
        serving.require()?;
    }
    Ok(programs)
}

/// The same, with no look at the other cases of its file.
fn compile_own(
    compiler: &Compiler,
    scene: &Scene,
    caps: Option<&DeviceCaps>,
) -> Result<Vec<Option<Arc<Program>>>, Refusal> {
    let lacks = caps.map_or_else(Lacks::default, |caps| Lacks {
        double_attributes: lacks_double_attributes(caps),
        depth_clip_control: !caps.has_feature(Feature::DepthClipControl),
    });
    let mut programs = Vec::new();
    for (Spanned { value: shaders, span }, job) in scene.programs.iter().zip(programs_for(scene, lacks)) {
        let (source, options) = job?;
        programs.push(match (compiler.compile(&source, &options), shaders.must_not_compile) {
            (Ok(program), false) => Some(Arc::new(program)),
            (Ok(_), true) => return Err(span.error("the program links, and the script says that it must not").into()),
            (Err(error), true) if error.kind == ErrorKind::Unlinkable => None,
            (Err(error), _) if error.kind == ErrorKind::MissingTool => {
                return Err(scene.rules.unsupported.apply(Refusal::Unsupported(error.at(span))));
            }
            (Err(error), _) => return Err(error.at(span).into()),
        });
    }
    Ok(programs)
}
