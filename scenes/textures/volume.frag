#version 330
#include "../common/shapes.glsl"
uniform sampler3D uVolume;
uniform vec2 uDepths;
in vec2 vUv;
out vec4 color;

void main() {
    // Nine slices, from the bottom left.
    vec2 cell = floor(vUv * 3.0);
    vec2 at = vUv * 3.0 - cell;
    vec3 slice = textureLod(uVolume, vec3(at, mix(uDepths.x, uDepths.y, (cell.x + 3.0 * cell.y) / 8.0)), 0.0).rgb;
    color = vec4(mix(vec3(0.08, 0.1, 0.18), slice, cover(roundedBox(at, vec2(0.5), vec2(0.45), 0.1) / 3.0)), 1.0);
}
