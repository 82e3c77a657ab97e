#version 450
layout(location = 0) in vec2 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 tangent;
layout(location = 0) out vec2 vUv;
layout(location = 1) out mat3 vFrame;

void main() {
    vUv = uv;
    vFrame = mat3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal);
    gl_Position = vec4(position.x, -position.y, 0.0, 1.0);
}
