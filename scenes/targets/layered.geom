#version 330
// Sends each triangle to three layers, smaller and further away in each.
layout(triangles) in;
layout(triangle_strip, max_vertices = 9) out;
uniform float uShrink;
flat out int gLayer;

void main() {
    for (int layer = 0; layer < 3; layer++) {
        for (int corner = 0; corner < 3; corner++) {
            gl_Layer = layer;
            gLayer = layer;
            gl_Position = vec4(gl_in[corner].gl_Position.xy * (0.75 - uShrink * layer), 0.25 * layer, 1.0);
            EmitVertex();
        }
        EndPrimitive();
    }
}
