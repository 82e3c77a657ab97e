#version 450
layout(push_constant) uniform Placement {
    mat2 turn;
    vec2 origin;
} placement;
layout(location = 0) in vec2 aPosition;
layout(location = 1) in vec2 aUv;
layout(location = 2) in vec2 aShade;
layout(location = 3) in uint aLayer;
layout(location = 0) out vec2 vUv;
layout(location = 1) out vec2 vShade;
layout(location = 2) flat out uint vLayer;
void main() {
    vUv = aUv;
    vShade = aShade;
    vLayer = aLayer;
    gl_Position = vec4(placement.turn * aPosition + placement.origin, 0.0, 1.0);
}
