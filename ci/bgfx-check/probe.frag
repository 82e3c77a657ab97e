#version 330
struct Light { vec3 colour; float power; };
uniform Light lights[2];
uniform int pick;
uniform mat3 uMix;
uniform sampler2D uImage;
in vec2 vUv;
out vec4 colour;

vec3 fetch(sampler2D image) { return texture(image, vUv).rgb; }

void main() {
    colour = vec4(uMix * fetch(uImage) * lights[pick].colour, lights[pick].power);
}
