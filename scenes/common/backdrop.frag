#version 330
// A slanted gradient.
uniform vec3 uLow;
uniform vec3 uHigh;
in vec2 vUv;
out vec4 color;

void main() {
    color = vec4(mix(uLow, uHigh, 0.25 * vUv.x + 0.75 * vUv.y), 1.0);
}
