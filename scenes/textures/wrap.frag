#version 330
uniform sampler2D uRepeat;
uniform sampler2D uMirror;
uniform sampler2D uClamp;
uniform sampler2D uBorder;
in vec2 vUv;
out vec4 color;

void main() {
    // Each quarter of the picture runs from -0.5 to 1.5.
    vec2 at = fract(vUv * 2.0) * 2.0 - 0.5;
    vec4 top = vUv.x < 0.5 ? textureLod(uRepeat, at, 0.0) : textureLod(uMirror, at, 0.0);
    vec4 bottom = vUv.x < 0.5 ? textureLod(uClamp, at, 0.0) : textureLod(uBorder, at, 0.0);
    color = vUv.y < 0.5 ? bottom : top;
}
