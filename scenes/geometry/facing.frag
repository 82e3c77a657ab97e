#version 330
uniform vec3 uFront;
uniform vec3 uBack;
in vec3 vColor;
out vec4 color;

void main() {
    color = vec4(vColor * (gl_FrontFacing ? uFront : uBack), 1.0);
}
