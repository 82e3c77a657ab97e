#version 330
uniform float uGrowth;
out vec3 vColor;

void main() {
    float index = float(gl_VertexID);
    // Whole pixels, so that the edges of each point lie between pixel centres.
    vec2 pixel = vec2(20 + 34 * (gl_VertexID % 7) + 2 * (gl_VertexID / 7), 24 + 33 * (gl_VertexID / 7) + gl_VertexID % 7);
    vColor = mix(vec3(1.0, 0.85, 0.3), vec3(0.9, 0.25, 0.45), index / 48.0);
    gl_PointSize = 12.0 + 2.0 * floor(index * uGrowth);
    gl_Position = vec4(pixel / 128.0 - 1.0, 0.0, 1.0);
}
