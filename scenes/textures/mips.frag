#version 330
uniform sampler2D uPattern;
uniform float uLevelsPerBand;
in vec2 vUv;
out vec4 color;

void main() {
    // An explicit level, since drivers may choose levels differently.
    color = textureLod(uPattern, vUv, floor(vUv.x * 4.0) * uLevelsPerBand);
}
