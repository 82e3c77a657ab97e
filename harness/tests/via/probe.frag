#version 330
struct Step { float gain; vec2 bias; };
uniform float red; uniform float green; uniform Step steps[2]; uniform int pick; uniform bool on;
uniform sampler2D first; uniform sampler2D second;
in vec2 vUv;
out vec4 colour; out vec4 place;
void main() {
    float depth = gl_FragCoord.z;
    colour = vec4(red * texture(first, vUv).r, green * texture(second, vUv).r, steps[pick].bias.y, on ? 1.0 : 0.0);
    place = vec4(vUv, depth, gl_FragCoord.y / 4.0);
}
