#version 330
flat in int gLayer;
out vec4 color;

void main() {
    color = vec4(equal(ivec3(gLayer), ivec3(0, 1, 2)), 1.0);
}
