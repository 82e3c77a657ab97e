#version 330
struct Light {
    vec2 centre;
    float power;
    vec3 tint;
};

uniform sampler2D uPaper;
layout(std140) uniform Lights {
    Light lights[3];
};
uniform float uAmbient;
in vec2 vAt;
out vec4 color;

void main() {
    vec3 light = vec3(uAmbient);
    for (int i = 0; i < 3; i++) {
        vec2 away = vAt - lights[i].centre;
        light += lights[i].tint * lights[i].power * exp(-14.0 * dot(away, away));
    }
    color = vec4(light * textureLod(uPaper, vAt, 0.0).rgb, 1.0);
}
