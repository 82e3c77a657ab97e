//! What a semantic function takes and gives, as plain data with a JSON form.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::reflection::{Stage, read_versioned};
use crate::source::{Diagnostic, SourceFile};

/// What a parameter or a result stands for. It displays, and is stored, as `Position` or `TexCoord0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[allow(missing_docs)]
pub enum Semantic {
    Position,
    Normal,
    Tangent,
    Binormal,
    BlendWeight,
    BlendIndices,
    Color(u8),
    TexCoord(u8),
    PointSize,
    VertexId,
    InstanceId,
    /// The fragment's place in the window.
    WindowPosition,
    FrontFace,
    Depth,
    WorldMatrix,
    ViewMatrix,
    ProjectionMatrix,
}

/// How many `COLORn` and `TEXCOORDn` there are.
const INDICES: u8 = 16;

const SPELLINGS: [(&str, Semantic); 18] = [
    ("POSITION", Semantic::Position),
    ("POSITION0", Semantic::Position),
    ("NORMAL", Semantic::Normal),
    ("NORMAL0", Semantic::Normal),
    ("TANGENT", Semantic::Tangent),
    ("BINORMAL", Semantic::Binormal),
    ("BLENDWEIGHT", Semantic::BlendWeight),
    ("BLENDINDICES", Semantic::BlendIndices),
    ("PSIZE", Semantic::PointSize),
    ("SV_VertexID", Semantic::VertexId),
    ("SV_InstanceID", Semantic::InstanceId),
    ("VPOS", Semantic::WindowPosition),
    ("SV_IsFrontFace", Semantic::FrontFace),
    ("DEPTH", Semantic::Depth),
    ("SV_Depth", Semantic::Depth),
    ("WORLDMATRIX", Semantic::WorldMatrix),
    ("VIEWMATRIX", Semantic::ViewMatrix),
    ("PROJECTIONMATRIX", Semantic::ProjectionMatrix),
];

impl Semantic {
    /// The automatic uniforms and their fixed names, in the order of their uniform buffer.
    pub const AUTO_UNIFORMS: [(Self, &str); 3] = [
        (Self::WorldMatrix, "g_WorldMatrix"),
        (Self::ViewMatrix, "g_ViewMatrix"),
        (Self::ProjectionMatrix, "g_ProjMatrix"),
    ];

    /// The fixed name of an automatic uniform.
    pub fn auto_uniform(self) -> Option<&'static str> {
        Self::AUTO_UNIFORMS.iter().find(|(semantic, _)| *semantic == self).map(|(_, name)| *name)
    }

    /// Whether it can be both an attribute and a varying.
    pub(super) fn is_vertex_data(self) -> bool {
        use Semantic::*;
        matches!(self, Normal | Tangent | Binormal | BlendWeight | BlendIndices | Color(_) | TexCoord(_))
    }

    /// Every way to write a semantic. `SV_Position` is another thing going in than coming out.
    pub(super) fn spellings(is_input: bool) -> impl Iterator<Item = (String, Self)> {
        let numbered =
            [("COLOR", Self::Color as fn(u8) -> Self), ("SV_Target", Self::Color), ("TEXCOORD", Self::TexCoord)];
        let numbered = numbered.into_iter().flat_map(|(name, make)| {
            (0..INDICES).map(move |index| (format!("{name}{index}"), make(index))).chain([(name.into(), make(0))])
        });
        let position = ("SV_Position", if is_input { Self::WindowPosition } else { Self::Position });
        SPELLINGS.into_iter().chain([position]).map(|(name, semantic)| (name.into(), semantic)).chain(numbered)
    }
}

impl fmt::Display for Semantic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Color(index) => write!(f, "Color{index}"),
            Self::TexCoord(index) => write!(f, "TexCoord{index}"),
            other => fmt::Debug::fmt(other, f),
        }
    }
}

impl From<Semantic> for String {
    fn from(semantic: Semantic) -> Self {
        semantic.to_string()
    }
}

impl TryFrom<String> for Semantic {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let mut all = Self::spellings(true).map(|(_, semantic)| semantic);
        all.find(|semantic| semantic.to_string() == name).ok_or_else(|| format!("`{name}` is not a semantic"))
    }
}

macro_rules! value_types {
    ($($variant:ident = $written:literal as $glsl:literal,)*) => {
        /// The type of a parameter or a result.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum ValueType {
            $(#[doc = concat!("`", $written, "`.")] $variant,)*
        }

        impl ValueType {
            /// Each type, its name in a semantic function, and its name in GLSL.
            pub(super) const ALL: &[(Self, &str, &str)] = &[$((Self::$variant, $written, $glsl)),*];
        }
    };
}

value_types! {
    Float = "float" as "float",
    Vector2 = "float2" as "vec2",
    Vector3 = "float3" as "vec3",
    Vector4 = "float4" as "vec4",
    Int = "int" as "int",
    IntVector2 = "int2" as "ivec2",
    IntVector3 = "int3" as "ivec3",
    IntVector4 = "int4" as "ivec4",
    Uint = "uint" as "uint",
    UintVector2 = "uint2" as "uvec2",
    UintVector3 = "uint3" as "uvec3",
    UintVector4 = "uint4" as "uvec4",
    Bool = "bool" as "bool",
    Matrix2 = "float2x2" as "mat2",
    Matrix3 = "float3x3" as "mat3",
    Matrix4 = "float4x4" as "mat4",
    Sampler2D = "sampler2D" as "sampler2D",
    Sampler3D = "sampler3D" as "sampler3D",
    SamplerCube = "samplerCUBE" as "samplerCube",
}

impl ValueType {
    /// Its name in GLSL.
    pub fn glsl(self) -> &'static str {
        Self::ALL[self as usize].2
    }
}

/// Which way a parameter carries its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Direction {
    In,
    Out,
    InOut,
}

/// One parameter of a semantic function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    /// Its name.
    pub name: String,
    /// What it stands for; `None` for a uniform that keeps its own name.
    pub semantic: Option<Semantic>,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: ValueType,
    /// Which way it goes.
    pub direction: Direction,
}

/// What a semantic function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Returned {
    /// What it stands for.
    pub semantic: Semantic,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: ValueType,
}

/// A semantic function, processed: all that is needed to wrap it for any API.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShaderInformation {
    /// The version of this format: [`ShaderInformation::VERSION`].
    pub version: u32,
    /// The function's name.
    pub function: String,
    /// The vertex or the fragment stage.
    pub stage: Stage,
    /// Its parameters, in order.
    pub arguments: Vec<Argument>,
    /// Its result; `None` for `void`.
    pub returns: Option<Returned>,
    /// The function without its semantics, preprocessed, and the declarations that it needs.
    pub source: String,
}

impl ShaderInformation {
    /// The version of the JSON form that this release writes.
    pub const VERSION: u32 = 1;

    /// Its JSON form, indented and with a final line break.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has only string keys") + "\n"
    }

    /// Reads the JSON form, refusing any version but [`ShaderInformation::VERSION`].
    pub fn from_json(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let loaded: Self = read_versioned(file, "shader information", Self::VERSION, "information")?;
        loaded.check().map_err(|(_, error)| error.about(file.path()))?;
        Ok(loaded)
    }
}
