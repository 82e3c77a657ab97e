#version 330
uniform uint uMask;
uniform ivec2 uOrigin;
out uvec4 bits;
out ivec2 offset;
out uint wide;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    uint woven = uint(pixel.x ^ (2 * pixel.y));
    bits = uvec4((woven * 2u) & uMask, 4 * pixel.x, 4 * pixel.y, 255);
    offset = 500 * (pixel - uOrigin);
    wide = 4000000000u + woven;
}
