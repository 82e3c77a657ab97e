#version 330
uniform mat2 uTurn;
in vec2 aPosition;
out vec2 vUv;
void main() { vUv = aPosition * 0.5 + 0.5; gl_Position = vec4(uTurn * aPosition, 0.0, 1.0); }
