#version 330
uniform sampler2D uSource;
uniform vec2 uStep;
in vec2 vUv;
out vec4 color;

void main() {
    vec4 sum = vec4(0.0);
    for (int tap = -7; tap <= 7; tap++) {
        sum += textureLod(uSource, vUv + float(tap) * uStep, 0.0) * (8.0 - abs(float(tap)));
    }
    color = sum / 64.0;
}
