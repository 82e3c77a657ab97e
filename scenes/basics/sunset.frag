#version 330
#include "../common/shapes.glsl"
uniform vec3 uHorizon;
uniform vec3 uZenith;
uniform vec3 uHills;
uniform vec2 uSun;
uniform float uSunRadius;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 picture = mix(uHorizon, uZenith, vUv.y * vUv.y);
    picture = mix(picture, vec3(1.0, 0.96, 0.8), cover(disc(vUv, uSun, uSunRadius)));
    for (int ridge = 1; ridge <= 4; ridge++) {
        float near = float(ridge) / 4.0;
        float height = 0.56 - 0.42 * near + 0.06 * sin(vUv.x * (9.0 - 5.0 * near) + 9.0 * near);
        picture = mix(picture, mix(uHorizon, uHills, near), cover(vUv.y - height));
    }
    color = vec4(picture, 1.0);
}
