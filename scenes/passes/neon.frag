#version 330
#include "../common/shapes.glsl"
uniform vec3 uRing;
uniform vec3 uPanel;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 light = vec3(0.02, 0.02, 0.06) + uRing * cover(abs(disc(vUv, vec2(0.38, 0.62), 0.22)) - 0.012);
    color = vec4(light + uPanel * cover(roundedBox(vUv, vec2(0.72, 0.26), vec2(0.14, 0.12), 0.03)), 1.0);
}
