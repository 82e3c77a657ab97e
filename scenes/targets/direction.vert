#version 330
// Draws the inside of a cube that stands around the eye.
uniform mat4 uViewProjection;
in vec4 aPosition;
out vec3 vDirection;

void main() {
    vDirection = aPosition.xyz;
    gl_Position = uViewProjection * aPosition;
}
