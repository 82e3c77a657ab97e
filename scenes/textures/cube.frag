#version 330
#include "../common/shapes.glsl"
uniform samplerCube uSky;
uniform vec3 uBall;
in vec2 vUv;
out vec4 color;

void main() {
    vec2 across = (vUv - uBall.xy) / uBall.z;
    vec3 normal = vec3(across, sqrt(max(1.0 - dot(across, across), 0.02)));
    vec3 mirrored = textureLod(uSky, reflect(vec3(0.0, 0.0, -1.0), normalize(normal)), 0.0).rgb;
    vec3 behind = textureLod(uSky, vec3(vUv * 3.0 - 1.5, -1.0), 0.0).rgb;
    color = vec4(mix(0.6 * behind, mirrored, cover(disc(vUv, uBall.xy, uBall.z))), 1.0);
}
