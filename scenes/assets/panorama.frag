#version 450
// The four sides of a cube in a row: -x, +z, +x and -z. Above and below them are +y and -y.
layout(set = 0, binding = 0) uniform samplerCube uRoom;
layout(location = 0) out vec4 color;

void main() {
    vec2 cell = gl_FragCoord.xy / 64.0;
    vec2 at = 2.0 * fract(cell) - 1.0;
    vec3 sides[4] = {vec3(-1, -at.y, at.x), vec3(at.x, -at.y, 1), vec3(1, -at.y, -at.x), vec3(-at.x, -at.y, -1)};
    vec3 direction = cell.y < 1.0 ? vec3(at.x, 1, at.y) : cell.y < 2.0 ? sides[int(cell.x)] : vec3(at.x, -1, -at.y);
    color = textureLod(uRoom, direction, 0.0);
}
