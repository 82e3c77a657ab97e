#version 460
layout(set = 0, binding = 0) uniform Matrices {
    mat4 g_WorldMatrix;
    mat4 g_ViewMatrix;
    mat4 g_ProjMatrix;
};
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 vPosition;
layout(location = 1) out vec3 vNormal;

void main() {
    vec4 world = g_WorldMatrix * vec4(position, 1.0);
    vPosition = world.xyz;
    vNormal = mat3(g_WorldMatrix) * normal;
    gl_Position = g_ProjMatrix * g_ViewMatrix * world;
}
