#version 330
uniform sampler2DArray uGround;
uniform float uSlope;
in vec2 vUv;
out vec4 color;

void main() {
    float level = clamp(3.0 * (vUv.y + uSlope * (vUv.x - 0.5)) - 0.5 + 0.15 * sin(11.0 * vUv.x), 0.0, 1.999);
    vec4 below = textureLod(uGround, vec3(vUv, floor(level)), 0.0);
    vec4 above = textureLod(uGround, vec3(vUv, floor(level) + 1.0), 0.0);
    color = mix(below, above, smoothstep(0.45, 0.55, fract(level)));
}
