#version 330
uniform sampler2D uSky;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 light = texture(uSky, vUv).rgb;
    color = vec4(light / (light + 1.0), 1.0);
}
