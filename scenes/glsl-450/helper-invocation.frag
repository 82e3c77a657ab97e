#version 450
out vec4 color;

void main() {
    float helper = float(gl_HelperInvocation);
    // A helper's own colour is thrown away, but its neighbours see it in their derivatives.
    color = vec4(0.2 + 0.8 * abs(dFdxFine(helper)), 0.2 + 0.8 * abs(dFdyFine(helper)), 0.6 - helper, 1.0);
}
