#version 300 es
precision highp float;
uniform vec3 uWarp;
uniform vec3 uWeft;
in vec2 vCloth;
out vec4 color;

void main() {
    vec2 thread = smoothstep(-0.2, 0.2, sin(vCloth));
    color = vec4(mix(mix(vec3(0.95, 0.92, 0.85), uWarp, 0.8 * thread.x), uWeft, 0.55 * thread.y), 1.0);
}
