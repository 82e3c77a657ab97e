#version 330
uniform sampler2D uPicture;
in vec2 vUv;
out vec4 color;

void main() {
    color = texture(uPicture, vUv);
}
