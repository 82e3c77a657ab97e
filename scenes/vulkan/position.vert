#version 450
// Passes on the position alone.
layout(location = 0) in vec4 aPosition;

void main() {
    gl_Position = aPosition;
}
