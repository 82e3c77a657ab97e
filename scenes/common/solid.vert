#version 330
// A mesh, placed by the scene's `transform` and seen by its `camera`.
uniform mat4 g_WorldMatrix;
uniform mat4 g_ViewMatrix;
uniform mat4 g_ProjMatrix;
in vec4 aPosition;
in vec3 aNormal;
out vec3 vNormal;

void main() {
    vNormal = mat3(g_WorldMatrix) * aNormal;
    gl_Position = g_ProjMatrix * g_ViewMatrix * g_WorldMatrix * aPosition;
}
