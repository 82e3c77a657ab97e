#version 450
#extension GL_EXT_multiview : require
// Moves a square sideways for each eye.
layout(set = 0, binding = 0) uniform Eyes { vec4 shift[2]; };
layout(location = 0) in vec2 aPosition;

void main() {
    gl_Position = vec4(0.5 * aPosition, 0.0, 1.0) + shift[gl_ViewIndex];
}
