#version 450
#include "../common/shapes.glsl"
layout(set = 0, binding = 0) readonly buffer Totals {
    int totals[16];
};
layout(location = 0) in vec2 vUv;
layout(location = 0) out vec4 color;

void main() {
    float column = floor(vUv.x * 16.0);
    float height = float(totals[int(column)]) / 32.0;
    float bar = roundedBox(vUv, vec2((column + 0.5) / 16.0, 1.0), vec2(0.024, height), 0.02);
    color = vec4(mix(vec3(0.08, 0.1, 0.18), vec3(height, 0.8 - 0.4 * height, 0.7), cover(bar)), 1.0);
}
