#version 460
#include "studio.glsl"
layout(location = 0) rayPayloadInEXT vec3 seen;

void main() {
    seen = sky;
}
