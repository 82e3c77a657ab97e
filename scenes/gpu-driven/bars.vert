#version 450
// One of four bars, which hang from the top.
layout(set = 0, binding = 0) readonly buffer Bars { float heights[]; };
layout(location = 0) in vec2 aCorner;
layout(location = 0) out vec4 vColor;

void main() {
    float height = heights[gl_InstanceIndex];
    vColor = vec4(1.0, height, 0.25 * gl_InstanceIndex, 1.0);
    gl_Position = vec4(2.0 * vec2(0.25 * (gl_InstanceIndex + aCorner.x), height * aCorner.y) - 1.0, 0.0, 1.0);
}
