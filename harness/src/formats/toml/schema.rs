//! The JSON Schema of scenes, put together from the same groups of keys as the reader takes.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::bind::{ImageName, NamedBuffer, SamplerKeys, SeparateSampler, ViewKeys};
use super::buffer::BufferKeys;
use super::draw::DrawKeys;
use super::expect::{ExpectKeys, PixelKeys, ValueKeys};
use super::matrix::Matrix;
use super::mesh::StreamValues;
use super::pass::{PassKeys, PassName, TargetKeys};
use super::program::{CompileKeys, ProgramKeys};
use super::shapes::BUILT_IN;
use super::state::StateKeys;
use super::texture::{ImageKeys, PictureKeys};
use super::{GoldenKeys, SceneKeys};

/// The JSON Schema that lets an editor complete and check a scene.
pub fn schema() -> String {
    let mut generator = SchemaSettings::draft07().into_generator();
    macro_rules! table {
        ($($group:ty),* $(; $more:expr)?) => {
            closed_table([$(keys_of::<$group>(&mut generator),)* $($more)?])
        };
    }
    let to = |name: &str| json!({ "$ref": format!("#/definitions/{name}") });
    let named = |description: &str, each: Value| json!({ "description": description, "type": "object", "additionalProperties": each });
    let list = |description: &str, each: Value| json!({ "description": description, "type": "array", "items": each });

    let streams = named("A list of values for each stream.", generator.subschema_for::<StreamValues>().into());
    let draw = json!({
        "mesh": to("Mesh"),
        "instances": {
            "description": "A number of instances, or streams with a value for each.",
            "anyOf": [{ "type": "integer", "minimum": 1 }, streams],
        },
        "bind": named("Uniforms, block members, constants, textures and buffers, by their names in the shader.", to("Bound")),
    });
    let mut pass = draw.clone();
    pass["draw"] = list("Draws, which take the keys that they leave out from the pass.", to("Draw"));
    let ours = json!({
        "Mesh": {
            "description": "A built-in mesh, an OBJ file, a `[mesh.NAME]`, or streams and `indices` written in place.",
            "anyOf": [{ "enum": BUILT_IN }, { "type": "string" }, streams],
        },
        "Bound": { "anyOf": [
            { "type": ["number", "boolean", "string"] },
            { "type": "array", "items": to("Bound") },
            table!(PictureKeys, ImageKeys, ImageName, SamplerKeys, ViewKeys),
            generator.subschema_for::<Matrix>(),
            generator.subschema_for::<NamedBuffer>(),
            generator.subschema_for::<BufferKeys>(),
            generator.subschema_for::<SeparateSampler>(),
            named("The members of a struct or block.", to("Bound")),
        ] },
        "Draw": table!(ProgramKeys, CompileKeys, StateKeys, DrawKeys; draw),
        "Pass": table!(PassName, PassKeys, TargetKeys, ProgramKeys, CompileKeys, StateKeys, DrawKeys; pass),
    });
    let parts = json!({
        "texture": named("Images that passes share.", table!(PictureKeys, ImageKeys, GoldenKeys)),
        "buffer": named("Buffers that passes share.", generator.subschema_for::<BufferKeys>().into()),
        "mesh": named("Meshes that draws share.", to("Mesh")),
        "pass": list("The passes, in order.", to("Pass")),
        "expect": list("Values worked out from the shader.", table!(ExpectKeys, ValueKeys, PixelKeys, ImageName)),
    });
    let mut root = table!(SceneKeys, CompileKeys; parts);
    root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    root["title"] = "shaderproof scene".into();
    root["required"] = json!(["pass"]);
    root["definitions"] = merged([generator.take_definitions(true).into(), ours]);
    root.sort_all_objects();
    format!("{root:#}\n")
}

fn keys_of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    T::json_schema(generator).remove("properties").unwrap_or_default()
}

fn closed_table(groups: impl IntoIterator<Item = Value>) -> Value {
    json!({ "type": "object", "properties": merged(groups), "additionalProperties": false })
}

fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    objects.into_iter().flat_map(|object| object.as_object().cloned()).flatten().collect::<Map<_, _>>().into()
}
