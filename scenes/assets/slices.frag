#version 330
// The three slices of a volume, side by side.
uniform sampler3D uFog;
in vec2 vUv;
out vec4 color;

void main() {
    color = textureLod(uFog, vec3(fract(3.0 * vUv.x), vUv.y, vUv.x), 0.0);
}
