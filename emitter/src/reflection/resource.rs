//! Descriptors: what a program expects at each set and binding.

use serde::{Deserialize, Serialize};

use super::{Binding, Block, Scalar, Set, SpecializedLength, Stage};

/// One descriptor binding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    /// A block's name, or else the variable's, as the user wrote it. A sampler in a
    /// struct has its path: `material.image`, or `layers[].image` for the one binding that
    /// serves an array of structs. Empty in stripped SPIR-V.
    pub name: String,
    /// A block's instance name.
    pub instance: Option<String>,
    /// Its descriptor set.
    pub set: Set,
    /// Its binding in that set.
    pub binding: Binding,
    /// Its array sizes, outermost first; empty if it is no array. 0 is a size left to run time.
    pub array: Vec<u32>,
    /// Those of its array sizes that specialization constants decide.
    #[serde(default)]
    pub specialized_lengths: Vec<SpecializedLength>,
    /// The stages that declare it.
    pub stages: Vec<Stage>,
    /// Whether the code of any stage refers to it.
    pub used: bool,
    /// OpenGL's texture unit or binding point, where the source gives one.
    pub unit: Option<u32>,
    /// The `input_attachment_index` of an input attachment, or of the first in an array.
    pub input_attachment_index: Option<u32>,
    /// What it is.
    pub kind: ResourceKind,
}

impl Resource {
    /// The name of the block that gathers a GL program's loose uniforms.
    pub const GLOBALS: &str = "_Globals";
    /// How the name starts of a block that gathers the atomic counters of one binding point.
    pub const COUNTERS: &str = "_Counters";

    /// A single descriptor that no stage declares yet.
    pub fn new(name: impl Into<String>, set: Set, binding: Binding, kind: ResourceKind) -> Self {
        Self {
            name: name.into(),
            instance: None,
            set,
            binding,
            array: Vec::new(),
            specialized_lengths: Vec::new(),
            stages: Vec::new(),
            used: false,
            unit: None,
            input_attachment_index: None,
            kind,
        }
    }

    /// Whether it gathers a GL program's atomic counters, whose binding point is its `unit`.
    pub fn holds_counters(&self) -> bool {
        self.unit.is_some_and(|unit| self.name.strip_prefix(Self::COUNTERS) == Some(&unit.to_string()))
    }

    /// Its `descriptorCount`; 0 if that is left to run time.
    pub fn count(&self) -> u32 {
        self.array.iter().fold(1, |count, size| size.saturating_mul(count))
    }

    /// The path of one descriptor as the source would write it: `maps[1][0]`, `layers[2].image`.
    pub fn element_name(&self, element: u32) -> String {
        let mut parts = self.name.split("[]");
        let mut name = parts.next().unwrap_or_default().to_owned();
        for (level, size) in self.array.iter().enumerate() {
            let inner = self.array[level + 1..].iter().fold(1, |count, size| size.saturating_mul(count));
            let index = element / inner.max(1);
            name += &format!("[{}]{}", index.checked_rem(*size).unwrap_or(index), parts.next().unwrap_or_default());
        }
        name
    }

    /// Its name, or its numbers if it has none.
    pub fn label(&self) -> String {
        if self.name.is_empty() { format!("set {} binding {}", self.set, self.binding) } else { self.name.clone() }
    }
}

/// The descriptor type of a resource, and what the shader declares about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum ResourceKind {
    UniformBuffer(Block),
    StorageBuffer { block: Block, access: Access },
    CombinedImageSampler(ImageType),
    SampledImage(ImageType),
    StorageImage { image: ImageType, access: Access },
    UniformTexelBuffer(ImageType),
    StorageTexelBuffer { image: ImageType, access: Access },
    Sampler,
    InputAttachment(ImageType),
    AccelerationStructure,
}

impl ResourceKind {
    /// The block, for a uniform or storage buffer.
    pub fn block(&self) -> Option<&Block> {
        match self {
            Self::UniformBuffer(block) | Self::StorageBuffer { block, .. } => Some(block),
            _ => None,
        }
    }

    /// The image type, for anything with texels.
    pub fn image(&self) -> Option<&ImageType> {
        match self {
            Self::CombinedImageSampler(image)
            | Self::SampledImage(image)
            | Self::StorageImage { image, .. }
            | Self::UniformTexelBuffer(image)
            | Self::StorageTexelBuffer { image, .. }
            | Self::InputAttachment(image) => Some(image),
            _ => None,
        }
    }

    /// What the shader may do with it.
    pub fn access(&self) -> Access {
        match self {
            Self::StorageBuffer { access, .. }
            | Self::StorageImage { access, .. }
            | Self::StorageTexelBuffer { access, .. } => *access,
            _ => Access::Read,
        }
    }

    /// Changes what the shader may do with a storage resource.
    pub(crate) fn set_access(&mut self, new: Access) {
        if let Self::StorageBuffer { access, .. }
        | Self::StorageImage { access, .. }
        | Self::StorageTexelBuffer { access, .. } = self
        {
            *access = new;
        }
    }

    /// Its name in messages, such as "storage buffer".
    pub fn noun(&self) -> &'static str {
        match self {
            Self::UniformBuffer(_) => "uniform buffer",
            Self::StorageBuffer { .. } => "storage buffer",
            Self::CombinedImageSampler(_) => "combined image sampler",
            Self::SampledImage(_) => "sampled image",
            Self::StorageImage { .. } => "storage image",
            Self::UniformTexelBuffer(_) => "uniform texel buffer",
            Self::StorageTexelBuffer { .. } => "storage texel buffer",
            Self::Sampler => "sampler",
            Self::InputAttachment(_) => "input attachment",
            Self::AccelerationStructure => "acceleration structure",
        }
    }
}

/// What `readonly` and `writeonly` leave a shader free to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Dimension {
    #[serde(rename = "1d")]
    D1,
    #[serde(rename = "2d")]
    D2,
    #[serde(rename = "3d")]
    D3,
    Cube,
    Buffer,
    Subpass,
}

/// What a shader declares about an image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageType {
    /// Its shape. OpenGL's rectangle textures are `D2`.
    pub dimension: Dimension,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples to a texel.
    pub multisampled: bool,
    /// Whether it is read through a depth comparison.
    pub shadow: bool,
    /// The type of the components that reading it gives.
    pub sampled: Scalar,
    /// A storage image's format, as a `VkFormat` name without the prefix: `R32_UINT`.
    pub format: Option<String>,
}
