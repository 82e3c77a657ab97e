#version 330
// Weighted blended transparency: one output sums colours, and the other multiplies what shows through.
uniform vec4 uColor;
layout(location = 0) out vec4 sum;
layout(location = 1) out vec4 through;

void main() {
    sum = vec4(uColor.rgb * uColor.a, uColor.a);
    through = vec4(1.0 - uColor.a);
}
