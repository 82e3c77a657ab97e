#version 330
// Passes a mesh through as it stands. `quad` then covers the target.
in vec4 aPosition;
in vec2 aUv;
out vec2 vUv;

void main() {
    vUv = aUv;
    gl_Position = aPosition;
}
