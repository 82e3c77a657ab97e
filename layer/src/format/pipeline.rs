//! Shaders, their layouts, and fixed-function state.

use ash::vk;

use super::{Blob, Vk};

records! {
    /// A SPIR-V module.
    pub struct Shader {
        /// As the program gave it.
        pub code: Blob,
        ;
        /// The program's debug name for it.
        pub name: String,
        /// A SPIR-V or source file that is drawn with in its place, relative to the capture's folder.
        pub file: Option<String>,
    }

    /// The stages of a pipeline, with the layout that the program gave it.
    pub struct Program {
        pub stages: Vec<Stage>,
        ;
        /// The program's debug name for the pipeline.
        pub name: String,
        pub bindings: Vec<LayoutBinding>,
        pub push_ranges: Vec<PushRange>,
    }

    pub struct Stage {
        pub stage: Vk<vk::ShaderStageFlags>,
        pub shader: usize,
        pub entry: String,
        ;
        /// Specialization constants: the id and bytes of each.
        pub constants: Vec<(u32, Vec<u8>)>,
        pub subgroup_size: Option<u32>,
        pub full_subgroups: bool,
        pub varying_subgroups: bool,
    }

    #[derive(Copy)]
    pub struct LayoutBinding {
        pub set: u32,
        pub binding: u32,
        pub ty: Vk<vk::DescriptorType>,
        pub count: u32,
        pub stages: Vk<vk::ShaderStageFlags>,
        ;
    }

    #[derive(Copy)]
    pub struct PushRange {
        pub stages: Vk<vk::ShaderStageFlags>,
        /// The first byte, and the end.
        pub bytes: [u32; 2],
        ;
    }

    /// All fixed-function state of a draw, whether the pipeline or a command set it.
    #[derive(Default)]
    pub struct State {
        pub topology: Vk<vk::PrimitiveTopology>,
        pub samples: u32,
        /// x, y, width, height, least and greatest depth.
        pub viewports: Vec<[f32; 6]>,
        /// x, y, width and height.
        pub scissors: Vec<[u32; 4]>,
        ;
        pub primitive_restart: bool,
        pub patch_control_points: u32,
        pub lower_left_domain: bool,
        pub rasterizer_discard: bool,
        pub polygon_mode: Vk<vk::PolygonMode>,
        pub cull_mode: Vk<vk::CullModeFlags>,
        pub front_face: Vk<vk::FrontFace>,
        pub last_provoking_vertex: bool,
        pub line_width: f32,
        pub line_mode: Vk<vk::LineRasterizationModeKHR>,
        pub line_stipple: bool,
        /// The factor and the pattern.
        pub stipple: [u32; 2],
        pub depth_clamp: bool,
        pub depth_clip: Option<bool>,
        pub depth_from_minus_one: bool,
        pub depth_bias: bool,
        /// The constant, the clamp and the slope.
        pub bias: [f32; 3],
        pub depth_test: bool,
        pub depth_write: bool,
        pub depth_compare: Vk<vk::CompareOp>,
        pub depth_bounds_test: bool,
        pub depth_bounds: [f32; 2],
        pub stencil_test: bool,
        /// The front face, and the back.
        pub stencil: [StencilFace; 2],
        pub min_sample_shading: Option<f32>,
        /// The samples that the sample mask leaves out.
        pub masked_samples: u32,
        pub alpha_to_coverage: bool,
        pub alpha_to_one: bool,
        pub logic: bool,
        pub logic_op: Vk<vk::LogicOp>,
        /// By location.
        pub blends: Vec<Blend>,
        pub blend_constants: [f32; 4],
    }

    #[derive(Copy, Default)]
    pub struct StencilFace {
        ;
        pub fail: Vk<vk::StencilOp>,
        pub pass: Vk<vk::StencilOp>,
        pub depth_fail: Vk<vk::StencilOp>,
        pub compare: Vk<vk::CompareOp>,
        pub compare_mask: u32,
        pub write_mask: u32,
        pub reference: u32,
    }

    #[derive(Copy, Default)]
    pub struct Blend {
        pub write_mask: Vk<vk::ColorComponentFlags>,
        ;
        pub enable: bool,
        pub color: Equation,
        pub alpha: Equation,
    }

    #[derive(Copy, Default)]
    pub struct Equation {
        pub source: Vk<vk::BlendFactor>,
        pub destination: Vk<vk::BlendFactor>,
        pub op: Vk<vk::BlendOp>,
        ;
    }
}
