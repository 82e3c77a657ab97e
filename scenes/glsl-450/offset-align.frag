#version 450
layout(std140) uniform Palette {
    float split;                   // byte 0
    layout(offset = 32) vec3 left; // byte 32, not 16
    layout(align = 64) vec3 right; // byte 64, not 48
    float fade;                    // byte 76
};
in vec2 uv;
out vec4 color;

void main() {
    color = vec4((uv.x < split ? left : right) * (uv.y < 0.25 ? fade : 1.0), 1.0);
}
