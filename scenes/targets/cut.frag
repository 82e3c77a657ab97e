#version 330
// Cuts through a volume: its depth runs across the picture, and its height upwards.
uniform sampler3D uVolume;
in vec2 vUv;
out vec4 color;

void main() {
    color = texture(uVolume, vec3(0.53125, vUv.y, vUv.x));
}
