#version 330
uniform mat4 uLightMatrix;
uniform mat4 g_WorldMatrix;
in vec4 aPosition;

void main() {
    gl_Position = uLightMatrix * g_WorldMatrix * aPosition;
}
