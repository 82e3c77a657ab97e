#version 330
layout(std140) uniform View {
    vec2 pan;
    float zoom;
};
uniform float uTwist;
in vec4 aPosition;
out vec2 vAt;

void main() {
    vAt = pan + zoom * (aPosition.xy + vec2(uTwist * aPosition.y, 0.0));
    gl_Position = aPosition;
}
