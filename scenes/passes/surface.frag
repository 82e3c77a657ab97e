#version 450
// Stores a colour, and a depth that rises from left to right.
layout(push_constant) uniform Material { vec3 paint; };
layout(location = 0) in vec2 vUv;
layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 glow;

void main() {
    albedo = vec4(paint, 1.0);
    glow = vec4(0.0, 0.0, 0.5 * vUv.y, 0.0);
    gl_FragDepth = vUv.x;
}
