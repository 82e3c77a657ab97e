#version 330
uniform sampler2D uAlbedo;
in vec3 vNormal;
in vec2 vUv;
in vec4 vColor;
out vec4 color;

void main() {
    float light = 0.8 + 0.3 * vNormal.x + 0.2 * vNormal.z;
    color = vec4(vColor.rgb * texture(uAlbedo, vUv).rgb * light, 1.0);
}
