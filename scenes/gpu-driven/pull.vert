#version 450
#include "model.glsl"
// Fetches its own vertices.
layout(push_constant) uniform Job { Model model; };
layout(location = 0) out vec4 vColor;

void main() {
    Vertex vertex = model.mesh.vertices[gl_VertexIndex];
    vColor = model.paint.tint * vec4(vertex.uv, 1.0, 1.0);
    gl_Position = vec4(0.75 * vertex.position, 0.0, 1.0);
}
