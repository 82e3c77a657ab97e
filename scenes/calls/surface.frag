#version 450

layout(set = 0, binding = 0) uniform Sun { vec3 direction; } sun;
layout(location = 0) in Surface { vec3 normal; flat int material; } surface;
layout(location = 0) out vec4 color;

float facing(vec3 normal) {
    return max(dot(normal, sun.direction), 0.0);
}

void main() {
    color = vec4(facing(surface.normal), dFdx(surface.normal.x), dFdy(surface.normal.x), surface.material);
}
