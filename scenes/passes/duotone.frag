#version 330
uniform sampler2D uPicture;
uniform vec3 uShadow;
uniform vec3 uHighlight;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 source = texture(uPicture, vUv).rgb;
    color = vec4(mix(source, mix(uShadow, uHighlight, source.g), smoothstep(0.3, 0.7, vUv.x)), 1.0);
}
