#version 450
#extension GL_EXT_nonuniform_qualifier : require
// Each third of the picture takes the texture that a table names.
layout(set = 0, binding = 0) uniform sampler2D textures[];
layout(set = 0, binding = 1) readonly buffer Materials { uint albedo[]; };
layout(location = 0) in vec2 vUv;
layout(location = 0) out vec4 color;

void main() {
    color = texture(textures[nonuniformEXT(albedo[int(3.0 * vUv.x)])], vUv);
}
