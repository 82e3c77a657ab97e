//! The values that OpenGL's lights and materials start with. No command of piglit changes them.

/// A field of one of OpenGL's structs, and its value.
type Field = (&'static str, &'static [f64]);

const BLACK: &[f64] = &[0.0, 0.0, 0.0, 1.0];
const WHITE: &[f64] = &[1.0; 4];
const DARK: &[f64] = &[0.2, 0.2, 0.2, 1.0];
const PALE: &[f64] = &[0.8, 0.8, 0.8, 1.0];

const LIGHTS: usize = 8;

/// The path and value of each field of the uniform `name`, unless that is zero.
pub(super) fn defaults(name: &str) -> Vec<(String, &'static [f64])> {
    let fields = |path: &str, fields: &[Field]| -> Vec<_> {
        fields.iter().map(|(field, value)| (format!("{path}.{field}"), *value)).collect()
    };
    let of_each_light = |of_light: fn(bool) -> Vec<Field>| {
        (0..LIGHTS).flat_map(|light| fields(&format!("{name}[{light}]"), &of_light(light == 0))).collect()
    };
    match name {
        "gl_LightSource" => of_each_light(source),
        "gl_FrontLightProduct" | "gl_BackLightProduct" => of_each_light(product),
        "gl_FrontMaterial" | "gl_BackMaterial" => {
            fields(name, &[("emission", BLACK), ("ambient", DARK), ("diffuse", PALE), ("specular", BLACK)])
        }
        "gl_LightModel" => fields(name, &[("ambient", DARK)]),
        "gl_FrontLightModelProduct" | "gl_BackLightModelProduct" => {
            fields(name, &[("sceneColor", &[0.04, 0.04, 0.04, 1.0])])
        }
        _ => Vec::new(),
    }
}

fn source(is_first: bool) -> Vec<Field> {
    let color = if is_first { WHITE } else { BLACK };
    vec![
        ("ambient", BLACK),
        ("diffuse", color),
        ("specular", color),
        ("position", &[0.0, 0.0, 1.0, 0.0]),
        ("halfVector", &[0.0, 0.0, 1.0, 1.0]),
        ("spotDirection", &[0.0, 0.0, -1.0]),
        ("spotCutoff", &[180.0]),
        ("spotCosCutoff", &[-1.0]),
        ("constantAttenuation", &[1.0]),
    ]
}

fn product(is_first: bool) -> Vec<Field> {
    vec![("ambient", BLACK), ("diffuse", if is_first { PALE } else { BLACK }), ("specular", BLACK)]
}
