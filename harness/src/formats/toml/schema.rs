//! The JSON Schema of scenes, put together from the same groups of keys as the reader takes.

use super::reading::ReadingKeys;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::SceneKeys;
use super::bind::{Advancing, NamedBuffer, SeparateSampler};
use super::buffer::{AddressKeys, BufferKeys, BufferPlace, StoredAddresses};
use super::call::{CallKeys, RowKeys};
use super::dispatch::RayKeys;
use super::draw::DrawKeys;
use super::expect::{ExpectKeys, PixelKeys, ValueKeys};
use super::image_name::{ImageName, TexturePart};
use super::matrix::Matrix;
use super::model::ModelKeys;
use super::pass::PassName;
use super::program::{CompileKeys, ProgramKeys};
use super::resources::GoldenKeys;
use super::shapes::BUILT_IN;
use super::shared_draws::SharedDrawKeys;
use super::state::{BlendKeys, StateKeys};
use super::streams::StreamValues;
use super::structure::{InstanceKeys, NamedStructure};
use super::targets::{DepthKeys, PassKeys, TargetKeys};
use super::texture::{ImageKeys, PictureKeys};
use super::transfer::BlitKeys;
use super::view::{SamplerKeys, ViewKeys};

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
        "each": named(
            "Repeats it for each combination of these lists of values, or counts. \"$NAME\" stands for the value.",
            json!({ "type": ["array", "integer"] }),
        ),
        "target": named("The blending of single fragment outputs, by name.", table!(BlendKeys)),
        "mesh": to("Mesh"),
        "instances": {
            "description": "A number of instances, or streams with a value for each.",
            "anyOf": [{ "type": "integer", "minimum": 1 }, streams],
        },
        "bind": named("Uniforms, block members, constants, textures and buffers, by their names in the shader.", to("Bound")),
    });
    let call = json!({
        "bind": draw["bind"],
        "cases": {
            "description": "The calls, or a CSV file of them.",
            "anyOf": [{ "type": "string" }, { "type": "array", "items": generator.subschema_for::<RowKeys>() }],
        },
    });
    let instance =
        json!({ "each": draw["each"], "mesh": { "anyOf": [to("Mesh"), { "type": "array", "items": to("Mesh") }] } });
    let mut pass = draw.clone();
    pass["draw"] = list("Draws, which take the keys that they leave out from the pass.", to("Draw"));
    pass["target"] = named("Settings for single fragment outputs, by name.", table!(TargetKeys, BlendKeys));
    let buffer_or = |description: &str, image: Value, generator: &mut SchemaGenerator| json!({ "description": description, "anyOf": [image, generator.subschema_for::<BufferPlace>()] });
    let image = generator.subschema_for::<ImageName>().into();
    pass["copy"] = buffer_or("Makes it a pass that copies this `into` a texture or buffer.", image, &mut generator);
    let part = generator.subschema_for::<TexturePart>().into();
    pass["into"] =
        buffer_or("The part of a `[texture.NAME]` that it draws or copies into, or a buffer.", part, &mut generator);
    pass["blit"] = table!(ImageName, BlitKeys);
    pass["blit"]["description"] = "Makes it a pass that scales and converts this `into` a texture.".into();
    let of_mesh = || json!({ "mesh": to("Mesh") });
    let stack = json!({
        "description": "A count, or a list of pictures or of the outputs of passes.",
        "anyOf": [{ "type": "integer" }, { "type": "array", "items": { "anyOf": [{ "type": "string" }, table!(PictureKeys), table!(ImageName)] } }],
    });
    let stacks = json!({ "layers": stack, "faces": stack, "slices": stack });
    let ours = json!({
        "Mesh": {
            "description": "A built-in mesh, a model file, a `[mesh.NAME]`, or streams and `indices` written in place.",
            "anyOf": [{ "enum": BUILT_IN }, { "type": "string" }, generator.subschema_for::<ModelKeys>(), streams],
        },
        "Bound": { "anyOf": [
            { "type": ["number", "boolean", "string"] },
            { "type": "array", "items": to("Bound") },
            table!(ImageName, SamplerKeys, ViewKeys, PictureKeys, ImageKeys; stacks),
            generator.subschema_for::<Matrix>(),
            generator.subschema_for::<NamedBuffer>(),
            generator.subschema_for::<NamedStructure>(),
            table!(BufferKeys, StoredAddresses; of_mesh()),
            generator.subschema_for::<Advancing>(),
            generator.subschema_for::<AddressKeys>(),
            generator.subschema_for::<SeparateSampler>(),
            named("The members of a struct or block.", to("Bound")),
        ] },
        "Instance": table!(InstanceKeys; instance),
        "Draw": table!(ProgramKeys, ReadingKeys, CompileKeys, StateKeys, DrawKeys; draw),
        "Pass": table!(PassName, RayKeys, SharedDrawKeys, PassKeys, DepthKeys, TargetKeys, ProgramKeys, ReadingKeys, CompileKeys, StateKeys, DrawKeys; pass),
    });
    let parts = json!({
        "texture": named("Images that passes share.", table!(PictureKeys, ImageKeys, GoldenKeys)),
        "buffer": named("Buffers that passes share.", table!(BufferKeys, StoredAddresses, GoldenKeys; of_mesh())),
        "mesh": named("Meshes that draws share.", to("Mesh")),
        "structure": named("Acceleration structures, each a list of instances.", json!({ "anyOf": [to("Instance"), { "type": "array", "items": to("Instance") }] })),
        "extends": { "description": "A scene file whose keys this one's are laid over.", "type": "string" },
        "matrix": {
            "description": "A case for each combination of these values. Each is a macro, and \"$NAME\" stands for it.",
            "type": "object",
            "properties": { "exclude": list("Combinations to leave out.", json!({ "type": "object" })) },
            "additionalProperties": { "type": "array", "minItems": 1 },
        },
        "draws": named("Lists of draws that passes share.", json!({ "type": "array", "items": to("Draw") })),
        "pass": list("The passes, in order.", to("Pass")),
        "call": list("Tests of single functions.", table!(CallKeys, ReadingKeys, CompileKeys; call)),
        "expect": list("Values worked out from the shader.", table!(ExpectKeys, ValueKeys, PixelKeys, ImageName)),
    });
    let mut root = table!(SceneKeys, CompileKeys; parts);
    root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    root["title"] = "shaderproof scene".into();
    root["definitions"] = merged([generator.take_definitions(true).into(), ours]);
    admit_parameters(&mut root["properties"]);
    admit_parameters(&mut root["definitions"]);
    root["definitions"]["Parameter"] = json!({ "type": "string", "pattern": "^\\$[A-Za-z_][A-Za-z0-9_.]*$" });
    root.sort_all_objects();
    format!("{root:#}\n")
}

/// Lets `"$NAME"` stand for each of these schemas' values, and for the values inside them.
fn admit_parameters(schemas: &mut Value) {
    fn admit(schema: &mut Value) {
        descend(schema);
        let Some(keys) = schema.as_object_mut().filter(|keys| !keys.contains_key("$ref")) else { return };
        if keys.get("type").is_none_or(|ty| ty != "string") || keys.contains_key("enum") {
            let description = keys.remove("description");
            *schema = json!({ "anyOf": [schema.take(), { "$ref": "#/definitions/Parameter" }] });
            if let Some(description) = description {
                schema["description"] = description;
            }
        }
    }
    fn descend(schema: &mut Value) {
        for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
            match keyword.as_str() {
                "properties" => admit_parameters(inner),
                "items" | "additionalProperties" => admit(inner),
                "anyOf" | "oneOf" => inner.as_array_mut().into_iter().flatten().for_each(descend),
                _ => {}
            }
        }
    }
    schemas.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(admit);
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
