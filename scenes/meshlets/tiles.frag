#version 450
#extension GL_EXT_mesh_shader : require
layout(location = 0) in vec3 vColor;
layout(location = 1) perprimitiveEXT flat in float vLight;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(vColor * vLight, 1.0);
}
