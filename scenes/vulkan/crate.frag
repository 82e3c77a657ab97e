#version 450
#include "../common/light.glsl"
layout(set = 2, binding = 1) uniform sampler2D uAlbedo;
layout(set = 2, binding = 0) uniform Sun {
    vec3 uLight;
};
layout(location = 1) in vec3 vNormal;
layout(location = 0) in vec2 vUv;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(texture(uAlbedo, vUv).rgb * shade(vNormal, uLight), 1.0);
}
