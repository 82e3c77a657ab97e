//! Language versions, and the extensions that a source may ask for.

use super::token::Token;
use crate::source::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Profile {
    Core,
    Compatibility,
    Es,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    pub number: u32,
    pub profile: Profile,
}

const DESKTOP_VERSIONS: [u32; 13] = [110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460];

impl Version {
    /// What a source without `#version` is.
    pub const UNSTATED: Self = Self { number: 110, profile: Profile::Compatibility };
    /// What a `.shader` file is.
    pub const SHADER: Self = Self { number: 450, profile: Profile::Core };

    /// Reads what follows `#version`.
    pub fn parse(directive: &Token, words: &[Token]) -> Result<Self, Diagnostic> {
        let number = words.first().and_then(|word| word.text.parse().ok()).unwrap_or(0);
        let desktop = DESKTOP_VERSIONS.contains(&number);
        let profile = match (number, words.get(1).map(|word| word.text)) {
            (100, None) | (300 | 310 | 320, Some("es")) => Profile::Es,
            (..150, None) | (_, Some("compatibility")) if desktop => Profile::Compatibility,
            (_, None | Some("core")) if desktop => Profile::Core,
            _ => {
                return Err(directive
                    .error(format!("`{}` is not a version of GLSL or ESSL", super::spell(words)))
                    .help("GLSL runs from 110 to 460; ESSL is 100, 300 es, 310 es or 320 es"));
            }
        };
        Ok(Self { number, profile })
    }

    pub fn is_es(self) -> bool {
        self.profile == Profile::Es
    }

    /// Whether it is at least the given version of its own family.
    pub fn at_least(self, desktop: u32, es: u32) -> bool {
        self.number >= if self.is_es() { es } else { desktop }
    }

    /// Whether `name` is a macro that this version defines as 1.
    pub fn defines(self, name: &str) -> bool {
        match name {
            "GL_ES" => self.is_es(),
            "GL_FRAGMENT_PRECISION_HIGH" => self.at_least(130, 100),
            "GL_es_profile" => self.is_es() && self.number >= 300,
            "GL_core_profile" => self.profile == Profile::Core,
            "GL_compatibility_profile" => self.profile == Profile::Compatibility && self.number >= 150,
            _ if self.is_es() => listed(ES_EXTENSIONS, name),
            _ => listed(DESKTOP_EXTENSIONS, name) || listed(KEPT_EXTENSIONS, name),
        }
    }
}

/// Whether the emitted GLSL 4.50 does without the extension's `#extension` line.
pub(crate) fn is_absorbed_extension(name: &str) -> bool {
    listed(DESKTOP_EXTENSIONS, name) || listed(ES_EXTENSIONS, name) || listed(DIRECTIVE_EXTENSIONS, name)
}

/// Whether GL-style source may use an extension, such as `GL_ARB_gpu_shader5`.
pub fn has_gl_extension(name: &str) -> bool {
    is_absorbed_extension(name) || listed(KEPT_EXTENSIONS, name)
}

fn listed(list: &str, name: &str) -> bool {
    name.strip_prefix("GL_").is_some_and(|name| list.split_ascii_whitespace().any(|entry| entry == name))
}

/// Desktop extensions that GLSL 4.50 has in core, or that lowering provides.
const DESKTOP_EXTENSIONS: &str = "
    AMD_conservative_depth AMD_vertex_shader_layer AMD_vertex_shader_viewport_index
    ARB_ES3_1_compatibility ARB_arrays_of_arrays ARB_compatibility ARB_compute_shader
    ARB_conservative_depth ARB_cull_distance ARB_derivative_control ARB_draw_buffers ARB_draw_instanced
    ARB_enhanced_layouts ARB_explicit_attrib_location ARB_explicit_uniform_location ARB_fragment_coord_conventions
    ARB_fragment_layer_viewport ARB_gpu_shader5 ARB_gpu_shader_fp64 ARB_sample_shading ARB_separate_shader_objects
    ARB_shader_atomic_counters ARB_shader_atomic_counter_ops ARB_shader_bit_encoding ARB_shader_image_load_store
    ARB_shader_image_size ARB_shader_precision ARB_shader_storage_buffer_object ARB_shader_texture_image_samples
    ARB_shader_texture_lod ARB_shading_language_420pack ARB_shading_language_packing ARB_tessellation_shader
    ARB_texture_cube_map_array ARB_texture_gather ARB_texture_multisample ARB_texture_query_levels
    ARB_texture_query_lod ARB_texture_rectangle ARB_uniform_buffer_object ARB_vertex_attrib_64bit ARB_viewport_array
    ARB_blend_func_extended ARB_shading_language_100 ARB_texture_buffer_object
    EXT_draw_instanced EXT_gpu_shader4 EXT_shader_integer_mix EXT_texture_array KHR_blend_equation_advanced
    MESA_shader_integer_functions";

/// The same for ESSL.
const ES_EXTENSIONS: &str = "
    ANDROID_extension_pack_es31a EXT_blend_func_extended EXT_clip_cull_distance EXT_conservative_depth
    EXT_draw_buffers EXT_frag_depth EXT_geometry_point_size EXT_geometry_shader EXT_gpu_shader5
    EXT_primitive_bounding_box EXT_separate_shader_objects EXT_shader_implicit_conversions EXT_shader_integer_mix
    EXT_shader_io_blocks EXT_shader_texture_lod EXT_shadow_samplers EXT_tessellation_point_size
    EXT_tessellation_shader EXT_texture_buffer EXT_texture_cube_map_array KHR_blend_equation_advanced NV_image_formats
    NV_shader_noperspective_interpolation OES_EGL_image_external OES_EGL_image_external_essl3
    OES_geometry_point_size OES_geometry_shader OES_gpu_shader5
    OES_primitive_bounding_box OES_sample_variables OES_shader_image_atomic OES_shader_io_blocks
    OES_shader_multisample_interpolation OES_standard_derivatives OES_tessellation_point_size
    OES_tessellation_shader OES_texture_3D OES_texture_buffer OES_texture_cube_map_array
    OES_texture_storage_multisample_2d_array OES_viewport_array";

/// Extensions that only the preprocessor is concerned with.
const DIRECTIVE_EXTENSIONS: &str =
    "ARB_shading_language_include GOOGLE_cpp_style_line_directive GOOGLE_include_directive";

/// Desktop extensions that Vulkan GLSL has under the same name.
const KEPT_EXTENSIONS: &str = "
    ARB_gpu_shader_int64 ARB_shader_ballot ARB_shader_draw_parameters ARB_shader_group_vote
    ARB_shader_stencil_export ARB_shader_viewport_layer_array";
