#version 330
in vec2 position;
in vec4 tint;
out vec4 vTint;

void main() {
    vTint = tint;
    gl_Position = vec4(position, 0.0, 1.0);
}
