#version 330
uniform vec2 uDepthRange;
in vec2 aPosition;

void main() {
    gl_Position = vec4(aPosition, mix(uDepthRange.x, uDepthRange.y, 0.5 + 0.5 * aPosition.x), 1.0);
}
