#version 330
in vec3 vColor;
out vec4 color;

void main() {
    color = vec4(vColor * (1.0 - 0.5 * gl_PointCoord.y), 1.0 - smoothstep(0.35, 0.5, distance(gl_PointCoord, vec2(0.5))));
}
