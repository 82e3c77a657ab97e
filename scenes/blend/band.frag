#version 330
uniform vec4 uInk;
in vec2 vUv;
out vec4 color;

void main() {
    color = vec4(uInk.rgb * (0.2 + 0.8 * vUv.x), uInk.a);
}
