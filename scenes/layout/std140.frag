#version 330
#include "../common/shapes.glsl"

struct Pair {
    vec2 both;
    float last;
};

layout(std140) uniform Corners {
    float first;              //   0
    vec3 triple;              //  16: aligned as a vec4
    float tucked;             //  28: in the vec3's padding
    float scalars[3];         //  32: each takes 16 bytes
    vec2 afterArray;          //  80
    mat3 basis;               //  96: each column takes 16 bytes
    bool enabled;             // 144
    mat2 small;               // 160: so does each of these
    layout(row_major) mat2x3 rows;  // 192: three rows
    Pair pairs[2];            // 240: a struct is padded to 16
    int count;                // 272
    uvec2 sizes;              // 280
} corners;

in vec2 vUv;
out vec4 color;

void main() {
    float values[36] = float[36](
        corners.first, corners.triple.x, corners.triple.y, corners.triple.z, corners.tucked, corners.scalars[0],
        corners.scalars[1], corners.scalars[2], corners.afterArray.x, corners.afterArray.y, corners.basis[0].x, corners.basis[0].z,
        corners.basis[1].x, corners.basis[1].y, corners.basis[2].x, corners.basis[2].z, corners.enabled ? 0.9 : 0.1, corners.small[0].x,
        corners.small[0].y, corners.small[1].x, corners.small[1].y, corners.rows[0].x, corners.rows[0].y, corners.rows[0].z,
        corners.rows[1].x, corners.rows[1].y, corners.rows[1].z, corners.pairs[0].both.x, corners.pairs[0].both.y, corners.pairs[0].last,
        corners.pairs[1].both.x, corners.pairs[1].both.y, corners.pairs[1].last, float(corners.count) / -8.0,
        float(corners.sizes.x) / 8.0, float(corners.sizes.y) / 8.0);

    // One disc for each value, in reading order. Its red is the value.
    vec2 cell = floor(vUv * 6.0);
    float value = values[int(cell.x) + 6 * (5 - int(cell.y))];
    float inside = cover(disc(vUv, (cell + 0.5) / 6.0, 0.03 + 0.045 * value));
    color = vec4(mix(vec3(0.08, 0.1, 0.18), vec3(value, 0.75 - 0.3 * value, 1.0 - 0.8 * value), inside), 1.0);
}
