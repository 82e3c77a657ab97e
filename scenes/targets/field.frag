#version 330
uniform vec2 uCharge;
uniform float uStrength;
in vec2 vUv;
out vec4 glow;
out vec2 force;

void main() {
    vec2 away = vUv - uCharge;
    float potential = uStrength / (0.02 + dot(away, away));
    glow = vec4(potential * vec3(1.0, 0.45, 0.15), 1.0);
    force = 8.0 * potential * away;
}
