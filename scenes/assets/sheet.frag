#version 330
// A column for each layer, and from the top a row for each level.
uniform sampler2DArray uTiles;
in vec2 vUv;
out vec4 color;

void main() {
    vec2 cell = 3.0 * vUv;
    color = textureLod(uTiles, vec3(fract(cell), floor(cell.x)), 2.0 - floor(cell.y));
}
