//! The names of the variables that stand for OpenGL's state, which several passes look for.

pub(super) const CLIP_PLANE: &str = "gl_ClipPlane";
pub(super) const CLIP_VERTEX: &str = "gl_ClipVertex";
pub(super) const DRAW_IS_INDEXED: &str = "gl_DrawIsIndexed";
pub(super) const FRAG_COLOR: &str = "gl_FragColor";
pub(super) const FRAG_DATA: &str = "gl_FragData";
pub(super) const FRAMEBUFFER_HEIGHT: &str = "gl_FramebufferHeight";

/// `gl_BaseVertex`, in core and in its extension.
pub(super) const BASE_VERTEX: [&str; 2] = ["gl_BaseVertex", "gl_BaseVertexARB"];
