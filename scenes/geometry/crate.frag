#version 330
#include "../common/light.glsl"
uniform sampler2D uAlbedo;
uniform vec3 uLight;
in vec3 vNormal;
in vec2 vUv;
out vec4 color;

void main() {
    color = vec4(texture(uAlbedo, vUv).rgb * shade(vNormal, uLight), 1.0);
}
