#version 330
uniform mat4 g_WorldMatrix;
uniform mat4 g_ViewMatrix;
uniform mat4 g_ProjMatrix;
uniform mat4 uLightMatrix;
in vec4 aPosition;
out vec3 vInMap;

void main() {
    vec4 world = g_WorldMatrix * aPosition;
    vInMap = 0.5 + 0.5 * (uLightMatrix * world).xyz;
    gl_Position = g_ProjMatrix * g_ViewMatrix * world;
}
