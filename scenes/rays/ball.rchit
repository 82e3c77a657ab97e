#version 460
#include "studio.glsl"
#include "surface.glsl"
hitAttributeEXT vec3 onBall;

void main() {
    shade(normalize(mat3(gl_ObjectToWorldEXT) * onBall));
}
