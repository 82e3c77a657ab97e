#version 330
in vec4 aPosition;

void main() {
    gl_Position = aPosition;
}
