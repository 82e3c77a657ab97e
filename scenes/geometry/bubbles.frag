#version 330
in vec2 vCorner;
in vec4 vTint;
out vec4 color;

void main() {
    float gleam = 1.0 - smoothstep(0.0, 0.45, distance(vCorner, vec2(-0.4, 0.45)));
    color = vec4(mix(vTint.rgb, vec3(1.0), 0.8 * gleam), vTint.a * (1.0 - smoothstep(0.88, 0.98, length(vCorner))));
}
