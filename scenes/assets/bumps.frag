#version 450
layout(set = 0, binding = 0) uniform sampler2D uNormals;
layout(location = 0) in vec2 vUv;
layout(location = 1) in mat3 vFrame;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(0.5 + 0.5 * (vFrame * (2.0 * texture(uNormals, vUv).xyz - 1.0)), 1.0);
}
