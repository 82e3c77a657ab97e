//! Earlier passes for what only a draw can fill: input attachments and multisampled textures.

use super::GENERATED_MARK;
use crate::draft::text::quoted;
use crate::emitter::reflection::{ImageType, Numeric};

/// It leaves a corner of the picture empty, so that along one edge the samples of a pixel differ.
const VERTEX_STAGE: &str = "layout(location = 0) out vec2 place;

void main() {
    place = vec2[](vec2(-1.2, -1.1), vec2(2.5, -1.3), vec2(-1.1, 2.7))[gl_VertexIndex];
    gl_Position = vec4(place, 0.5, 1.0);
}
";

#[derive(Default)]
pub(super) struct Feeder {
    outputs: Vec<ImageType>,
}

impl Feeder {
    /// The table that binds one more of its outputs.
    pub fn output(&mut self, image: &ImageType) -> String {
        self.outputs.push(image.clone());
        format!("{{ pass = \"{}\", output = \"source{}\" }}", pass_name(image.multisampled), self.outputs.len() - 1)
    }

    pub fn has_outputs(&self) -> bool {
        !self.outputs.is_empty()
    }

    /// The text of its passes, and the name and text of each of their shaders.
    pub fn finish(&self, scene: &str) -> (String, Vec<(String, String)>) {
        let mut passes = String::new();
        let mut files = Vec::new();
        for multisampled in [false, true] {
            let outputs = (0..).zip(&self.outputs).filter(|(_, image)| image.multisampled == multisampled);
            let mut declarations = String::new();
            let mut body = String::new();
            for (location, (index, image)) in outputs.enumerate() {
                let ty = Numeric::vector(image.sampled, 4);
                let scale = if image.sampled.is_float() { "" } else { " * 4.0" };
                declarations += &format!("layout(location = {location}) out {ty} source{index};\n");
                body += &format!("    source{index} = {ty}(shade({:?}){scale});\n", f64::from(index + 1));
            }
            if body.is_empty() {
                continue;
            }
            let name = pass_name(multisampled);
            let [vertex, fragment] = ["vert", "frag"].map(|stage| format!("{scene}.{name}.{stage}"));
            passes += &format!("[[pass]]\nname = \"{name}\"\nshader = [{}, {}]\n", quoted(&vertex), quoted(&fragment));
            // A normal of zero would give NaN.
            passes += "vertices = 3\nclear = [1, 1, 1, 1]\n";
            passes += if multisampled { "samples = 4\n\n" } else { "\n" };
            let header = format!("#version 450\n{GENERATED_MARK}\n");
            files.push((vertex, format!("{header}{VERTEX_STAGE}")));
            let shade = "vec4 shade(float seed) {\n    \
                return 0.55 + 0.4 * sin(seed * vec4(1, 2, 3, 4) + place.xyyx * vec4(3, 2, 4, 1));\n}";
            let text = format!(
                "{header}layout(location = 0) in vec2 place;\n{declarations}\n{shade}\n\nvoid main() {{\n{body}}}\n"
            );
            files.push((fragment, text));
        }
        (passes, files)
    }
}

fn pass_name(multisampled: bool) -> &'static str {
    if multisampled { "samples" } else { "inputs" }
}
