#version 330
uniform usampler2D uIndices;
uniform sampler2D uPalette;
in vec2 vUv;
out vec4 color;

void main() {
    uint index = texelFetch(uIndices, ivec2(vUv * 8.0), 0).r;
    color = texelFetch(uPalette, ivec2(int(index), 0), 0);
}
