#version 330
// Coloured 2D shapes. Only this stage has a uniform.
uniform mat4 uProjection;
in vec2 aPoint;
in vec3 aColor;
out vec3 vColor;

void main() {
    vColor = aColor;
    gl_Position = uProjection * vec4(aPoint, 0.0, 1.0);
}
