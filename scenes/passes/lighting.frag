#version 330
struct Lamp {
    vec3 place;
    float power;
    vec3 tint;
};

uniform Lamp lamps[3];
uniform sampler2D uAlbedo;
uniform sampler2D uNormal;
uniform sampler2D uPosition;
uniform sampler2D uGlow;
in vec2 vUv;
out vec4 color;

void main() {
    vec3 normal = 2.0 * texture(uNormal, vUv).xyz - 1.0;
    vec3 position = 8.0 * texture(uPosition, vUv).xyz - 4.0;
    vec3 light = vec3(0.0);
    for (int i = 0; i < 3; i++) {
        vec3 toLamp = lamps[i].place - position;
        light += lamps[i].tint * lamps[i].power * max(dot(normal, normalize(toLamp)), 0.0) / (1.0 + dot(toLamp, toLamp));
    }
    color = vec4(texture(uGlow, vUv).rgb + texture(uAlbedo, vUv).rgb * light, 1.0);
}
