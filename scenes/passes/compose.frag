#version 450
// Fades the surface with its depth, and adds its glow.
layout(input_attachment_index = 0, set = 0, binding = 0) uniform subpassInput inAlbedo;
layout(input_attachment_index = 1, set = 0, binding = 1) uniform subpassInput inGlow;
layout(input_attachment_index = 2, set = 0, binding = 2) uniform subpassInput inDepth;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(subpassLoad(inAlbedo).rgb * (1.0 - subpassLoad(inDepth).r) + subpassLoad(inGlow).rgb, 1.0);
}
