#version 330
uniform vec3 uSky;
uniform vec2 uSun;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 sky = mix(vec3(0.9), uSky, vUv.y);
    float outside = smoothstep(0.14, 0.16, distance(vUv, uSun));
    color = vec4(mix(vec3(1.0, 0.8, 0.3), sky, outside), 1.0);
}
