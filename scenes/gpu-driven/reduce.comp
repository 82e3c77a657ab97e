#version 450
// The sampler takes the least of the four texels around a corner.
layout(local_size_x = 1) in;
layout(set = 0, binding = 0) uniform sampler2D larger;
layout(set = 0, binding = 1, r32f) writeonly uniform image2D smaller;

void main() {
    vec2 corner = (vec2(gl_WorkGroupID.xy) + 0.5) / vec2(imageSize(smaller));
    imageStore(smaller, ivec2(gl_WorkGroupID.xy), textureLod(larger, corner, 0.0));
}
