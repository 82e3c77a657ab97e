#version 330
#include "light.glsl"
uniform vec3 uColor;
uniform vec3 uLight;
in vec3 vNormal;
out vec4 color;

void main() {
    color = vec4(uColor * shade(vNormal, uLight), 1.0);
}
