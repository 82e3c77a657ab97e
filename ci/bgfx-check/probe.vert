#version 330
uniform mat4 uPlace;
uniform vec2 uShift;
in vec2 aUv;
in vec3 aPosition;
out vec2 vUv;

void main() {
    vUv = aUv + uShift;
    gl_Position = uPlace * vec4(aPosition, 1.0);
}
