#version 330
uniform vec3 uPhases;
uniform float uBend;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 hue = 0.5 + 0.5 * cos(6.0 * (vUv.x + uBend * vUv.y * vUv.y) + uPhases);
#ifdef TWO_BIT_ALPHA
    // Drivers may round the values between these either way.
    color = vec4(hue * vUv.y, vUv.x < 0.75 ? 1.0 : 2.0 / 3.0);
#else
    color = vec4(hue * vUv.y, 1.0 - 0.25 * vUv.x);
#endif
}
