#version 330
// Passes on the position alone.
in vec4 aPosition;

void main() {
    gl_Position = aPosition;
}
