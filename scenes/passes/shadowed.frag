#version 330
uniform sampler2DShadow uShadowMap;
uniform vec3 uSunlit;
uniform vec3 uShaded;
in vec3 vInMap;
out vec4 color;

void main() {
    float lit = 0.0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            lit += texture(uShadowMap, vInMap + vec3(x, y, 0.0) / 256.0) / 9.0;
        }
    }
    color = vec4(mix(uShaded, uSunlit, lit), 1.0);
}
