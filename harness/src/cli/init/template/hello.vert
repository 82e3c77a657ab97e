#version 330
in vec4 aPosition;
in vec2 aUv;
out vec2 vUv;

void main() {
    vUv = aUv;
    gl_Position = aPosition;
}
