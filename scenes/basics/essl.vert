#version 300 es
uniform mat2 uShear;
in vec4 aPosition;
out highp vec2 vCloth;

void main() {
    vCloth = uShear * aPosition.xy;
    gl_Position = aPosition;
}
