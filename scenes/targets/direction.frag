#version 330
// Shows a direction as a colour.
in vec3 vDirection;
out vec4 color;

void main() {
    color = vec4(0.5 + 0.5 * normalize(vDirection), 1.0);
}
