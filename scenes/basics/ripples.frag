#version 330
#include <palette.glsl>
uniform vec2 uDrop;
uniform float uFade;
in vec2 vUv;
out vec4 color;

void main() {
    float away = distance(vUv, uDrop);
    color = vec4(palette(away * float(RINGS)) * exp(-uFade * away), 1.0);
}
