#version 330
struct Light { vec3 tint; float power; };
uniform Light lights[2];
uniform sampler2D uAlbedo;
in vec2 vUv;
out vec4 color;
void main() { color = texture(uAlbedo, vUv) * vec4(lights[1].tint * lights[1].power, 1.0); }
