#version 330
uniform float depth;
in vec2 aAt; in vec2 aUv;
out vec2 vUnread; out vec2 vUv;
void main() { vUnread = aAt; vUv = aUv; gl_Position = vec4(aAt, depth, 1.0); }
