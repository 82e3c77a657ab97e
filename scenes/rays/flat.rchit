#version 460
#include "studio.glsl"
#include "surface.glsl"

// Its meshes lie in their own xy plane.
void main() {
    shade(normalize(gl_ObjectToWorldEXT[2]));
}
