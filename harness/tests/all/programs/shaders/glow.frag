#version 450
layout(location = 0) in vec2 vUv;
layout(location = 0) out vec4 oGlow;
void main() { oGlow = vec4(vUv.x, 0.3, vUv.y, 1.0); }
