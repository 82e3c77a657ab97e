//! The OpenGL functions that `glow` does not wrap, or wraps too narrowly.

use std::ffi::{c_char, c_void};

use crate::emitter::reflection::{Numeric, Scalar};

/// `glUniform*v`: a location, a count and the values.
pub(super) type SetVector = unsafe extern "system" fn(i32, i32, *const c_void);
/// `glUniformMatrix*v`: a location, a count, whether to transpose, and the values.
pub(super) type SetMatrix = unsafe extern "system" fn(i32, i32, u8, *const c_void);

macro_rules! functions {
    ($($field:ident = $name:literal ($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// Having an address does not show that the context has the function: its version or extensions do.
        pub(super) struct Functions {
            $(pub $field: unsafe extern "system" fn($($argument),*) $(-> $result)?,)*
        }

        impl Functions {
            /// # Safety
            /// `address` must give null, or the function of that name.
            pub unsafe fn load(address: impl Fn(&str) -> *const c_void) -> Result<Self, String> {
                let find = |name| Some(address(name)).filter(|at| !at.is_null()).ok_or(format!("the driver lacks {name}"));
                // SAFETY: each type is the signature that the OpenGL registry gives the function.
                unsafe {
                    Ok(Self {
                        $($field: std::mem::transmute::<
                            *const c_void,
                            unsafe extern "system" fn($($argument),*) $(-> $result)?,
                        >(find($name)?),)*
                    })
                }
            }
        }
    };
}

functions! {
    program_parameter = "glProgramParameteri"(u32, u32, i32);
    program_interface = "glGetProgramInterfaceiv"(u32, u32, u32, *mut i32);
    resource_name = "glGetProgramResourceName"(u32, u32, u32, i32, *mut i32, *mut c_char);
    resource_properties = "glGetProgramResourceiv"(u32, u32, u32, i32, *const u32, i32, *mut i32, *mut i32);
    texture_view = "glTextureView"(u32, u32, u32, u32, u32, u32, u32, u32);
    texture_view_es = "glTextureViewOES"(u32, u32, u32, u32, u32, u32, u32, u32);
    multisample_storage = "glTexStorage3DMultisample"(u32, i32, u32, i32, i32, i32, u8);
    framebuffer_parameter = "glFramebufferParameteri"(u32, u32, i32);
    draw_arrays_indirect = "glMultiDrawArraysIndirect"(u32, *const c_void, i32, i32);
    draw_elements_indirect = "glMultiDrawElementsIndirect"(u32, u32, *const c_void, i32, i32);
    draw_arrays_indirect_count = "glMultiDrawArraysIndirectCountARB"(u32, *const c_void, isize, i32, i32);
    draw_elements_indirect_count = "glMultiDrawElementsIndirectCountARB"(u32, u32, *const c_void, isize, i32, i32);
    logic_op = "glLogicOp"(u32);
    provoking_vertex = "glProvokingVertex"(u32);
    polygon_offset_clamp = "glPolygonOffsetClampEXT"(f32, f32, f32);
    blend_barrier = "glBlendBarrierKHR"();
    sampler_integers = "glSamplerParameterIiv"(u32, u32, *const i32);
    vertex_doubles = "glVertexAttribL4d"(u32, f64, f64, f64, f64);
    push_attributes = "glPushAttrib"(u32);
    pop_attributes = "glPopAttrib"();
    shade_model = "glShadeModel"(u32);
    clamp_color = "glClampColor"(u32, u32);
    matrix_mode = "glMatrixMode"(u32);
    load_matrix = "glLoadMatrixd"(*const f64);
    clip_plane = "glClipPlane"(u32, *const f64);
    fog = "glFogfv"(u32, *const f32);
    point_size = "glPointSize"(f32);
    point_parameter = "glPointParameterfv"(u32, *const f32);
    texture_environment = "glTexEnvfv"(u32, u32, *const f32);
    texture_generation = "glTexGenfv"(u32, u32, *const f32);
    light = "glLightfv"(u32, u32, *const f32);
    light_model = "glLightModelfv"(u32, *const f32);
    material = "glMaterialfv"(u32, u32, *const f32);
    enable_client_state = "glEnableClientState"(u32);
    client_active_texture = "glClientActiveTexture"(u32);
    normal_pointer = "glNormalPointer"(u32, i32, *const c_void);
    color_pointer = "glColorPointer"(i32, u32, i32, *const c_void);
    secondary_color_pointer = "glSecondaryColorPointer"(i32, u32, i32, *const c_void);
    fog_coordinate_pointer = "glFogCoordPointer"(u32, i32, *const c_void);
    texture_coordinate_pointer = "glTexCoordPointer"(i32, u32, i32, *const c_void);
    normal = "glNormal3fv"(*const f32);
    color = "glColor4fv"(*const f32);
    secondary_color = "glSecondaryColor3fv"(*const f32);
    fog_coordinate = "glFogCoordfv"(*const f32);
    texture_coordinate = "glMultiTexCoord4fv"(u32, *const f32);
}

/// The name of the function that sets a uniform of this type, if OpenGL has one.
pub(super) fn uniform_setter(ty: Numeric) -> Option<String> {
    let suffix = match ty.scalar {
        Scalar::F32 => "fv",
        Scalar::F64 => "dv",
        Scalar::I32 | Scalar::Bool => "iv",
        Scalar::U32 => "uiv",
        Scalar::I64 => "i64vARB",
        Scalar::U64 => "ui64vARB",
        Scalar::I8 | Scalar::U8 | Scalar::I16 | Scalar::U16 | Scalar::F16 => return None,
    };
    Some(match ty.columns {
        1 => format!("glUniform{}{suffix}", ty.rows),
        columns if columns == ty.rows => format!("glUniformMatrix{columns}{suffix}"),
        columns => format!("glUniformMatrix{columns}x{}{suffix}", ty.rows),
    })
}
