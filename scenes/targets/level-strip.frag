#version 330
// Shows levels 0 to 3 of a picture side by side.
uniform sampler2D uPicture;
in vec2 vUv;
out vec4 color;

void main() {
    color = textureLod(uPicture, vec2(fract(4.0 * vUv.x), vUv.y), floor(4.0 * vUv.x));
}
