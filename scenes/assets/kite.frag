#version 330
in vec4 vTint;
out vec4 color;

void main() {
    color = vTint;
}
