#version 450
layout(std430) readonly buffer Bins { uint counts[8]; uint largest; };
in vec2 uv;
out vec4 color;

void main() {
    int bin = int(uv.x * 8.0);
    bool inside = uv.y * 16.0 < float(counts[bin]);
    color = inside ? vec4(float(largest) / 100.0, 0.1 * float(bin), 0.2, 1.0) : vec4(0.1, 0.1, 0.2, 1.0);
}
