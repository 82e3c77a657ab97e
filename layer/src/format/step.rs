//! What a frame does, in the order in which it was submitted.

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{Contents, Part, Place, Pointer, View, Vk};

/// One command. Load and store operations are steps of their own, and barriers are left to the replay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    /// Starts a subpass, or dynamic rendering.
    BeginPass(Box<Pass>),
    EndPass,
    Draw(Box<Draw>),
    Dispatch(Box<Dispatch>),
    Clear(Clear),
    /// Makes texels undefined.
    Discard(View),
    /// Overwrites bytes, as the host or `vkCmdUpdateBuffer` did.
    Write {
        buffer: usize,
        contents: Contents,
    },
    Fill {
        to: Place,
        size: u64,
        word: u32,
    },
    CopyBuffer {
        from: Place,
        to: Place,
        size: u64,
    },
    Upload(BufferImageCopy),
    Download(BufferImageCopy),
    CopyImage(ImageCopy),
    Resolve(ImageCopy),
    /// Resolves the aspects that `copy` names, by the modes of depth and of stencil.
    ResolveDepth {
        copy: ImageCopy,
        modes: [Vk<vk::ResolveModeFlags>; 2],
    },
    /// Each side spans from its offset to its end.
    Blit {
        from: Part,
        from_end: [u32; 3],
        to: Part,
        to_end: [u32; 3],
        filter: Vk<vk::Filter>,
    },
    /// The program presents or reads back these texels, which have a golden.
    Picture(Picture),
}

records! {
    pub struct Pass {
        /// The render area: x, y, width and height.
        pub area: [u32; 4],
        pub layers: u32,
        ;
        /// The debug labels that are open, outermost first, joined by ` > `.
        pub label: String,
        pub view_mask: u32,
        /// By location.
        pub colors: Vec<Option<View>>,
        pub depth_stencil: Option<View>,
    }

    pub struct Draw {
        pub call: Call,
        pub state: usize,
        pub counts: Counts,
        ;
        pub attributes: Vec<Attribute>,
        pub indices: Option<Indices>,
    }

    pub struct Dispatch {
        pub call: Call,
        ;
        pub groups: [u32; 3],
        /// Takes the place of `groups`.
        pub indirect: Option<Place>,
    }

    /// A program and what is bound to it.
    pub struct Call {
        pub program: usize,
        ;
        /// As [`Pass::label`].
        pub label: String,
        /// Those that its shaders use.
        pub bindings: Vec<Binding>,
        /// The push constants from offset 0, in words. `None` was never written.
        pub push: Vec<Option<u32>>,
        pub push_addresses: Vec<Pointer>,
    }

    pub struct Binding {
        pub set: u32,
        pub binding: u32,
        /// The type in the descriptor set that was bound.
        pub ty: Vk<vk::DescriptorType>,
        /// Up to the last that was written.
        pub descriptors: Vec<Descriptor>,
        ;
        /// Whether the set's layout lets elements be left unwritten.
        pub partially_bound: bool,
    }

    /// A vertex attribute that the shader has.
    #[derive(Copy)]
    pub struct Attribute {
        pub location: u32,
        pub format: Vk<vk::Format>,
        /// The first value.
        pub from: Place,
        pub stride: u32,
        ;
        /// The instances that share a value; `None` steps with the vertex.
        pub divisor: Option<u32>,
    }

    #[derive(Copy)]
    pub struct Indices {
        pub from: Place,
        pub ty: Vk<vk::IndexType>,
        ;
        pub vertex_offset: i32,
    }

    pub struct Clear {
        pub view: View,
        ;
        /// x, y, width and height; `None` is all.
        pub rect: Option<[u32; 4]>,
        pub color: [f64; 4],
        pub depth: f32,
        pub stencil: u32,
    }

    #[derive(Copy)]
    pub struct BufferImageCopy {
        pub buffer: Place,
        pub image: Part,
        pub extent: [u32; 3],
        ;
        pub row_length: u32,
        pub image_height: u32,
    }

    #[derive(Copy)]
    pub struct ImageCopy {
        pub from: Part,
        pub to: Part,
        pub extent: [u32; 3],
        ;
    }

    pub struct Picture {
        /// The name of its golden.
        pub name: String,
        pub from: Part,
        pub size: [u32; 2],
        ;
        /// The window ignores its alpha.
        pub opaque: bool,
    }
}

/// How much a draw draws.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Counts {
    Direct { first: u32, count: u32, first_instance: u32, instances: u32 },
    Indirect { commands: Place, draws: u32, stride: u32, count: Option<Place> },
}

/// What one descriptor held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Descriptor {
    /// Nothing was written, or what was has been destroyed.
    Unset,
    /// `VK_NULL_HANDLE`, which reads as zero.
    Null,
    /// With any dynamic offset added. An inline uniform block is one too.
    Buffer {
        from: Place,
        range: u64,
    },
    TexelBuffer {
        from: Place,
        range: u64,
        format: Vk<vk::Format>,
    },
    Image {
        view: View,
        sampler: Option<usize>,
    },
    Sampler(usize),
}

impl Step {
    /// The program and bindings of a draw or dispatch.
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Draw(draw) => Some(&draw.call),
            Self::Dispatch(dispatch) => Some(&dispatch.call),
            _ => None,
        }
    }
}

impl Binding {
    /// Whether it is of a type that a shader can write.
    pub fn is_storage(&self) -> bool {
        use vk::DescriptorType as Type;
        matches!(
            self.ty.0,
            Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC | Type::STORAGE_TEXEL_BUFFER | Type::STORAGE_IMAGE
        )
    }
}

impl Indices {
    /// The bytes of one index.
    pub fn size(&self) -> u64 {
        match self.ty.0 {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => 1,
        }
    }
}
