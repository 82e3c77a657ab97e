#version 330
#include "../common/shapes.glsl"
uniform vec3 uInk;
in vec2 vUv;
out vec4 color;

void main() {
    float arcs = abs(disc(vUv, vec2(0.0), 0.7)) - 0.12;
    color = vec4(mix(uInk * (0.3 + 0.3 * vUv.y), uInk, cover(arcs)), 1.0);
}
