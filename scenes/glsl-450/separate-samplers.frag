#version 450
uniform texture2D picture;
uniform sampler blocky;
uniform sampler blended;
in vec2 uv;
out vec4 color;

void main() {
    vec2 at = vec2(fract(uv.x * 2.0), uv.y);
    vec4 left = textureLod(sampler2D(picture, blocky), at, 0.0);
    vec4 right = textureLod(sampler2D(picture, blended), at, 0.0);
    color = uv.x < 0.5 ? left : right;
}
