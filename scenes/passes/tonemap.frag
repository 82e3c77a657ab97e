#version 330
uniform sampler2D uScene;
uniform sampler2D uBloom;
uniform float uBloomShare;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 light = texture(uScene, vUv).rgb + uBloomShare * texture(uBloom, vUv).rgb;
    color = vec4(light / (1.0 + light), 1.0);
}
