#version 450
uniform float big;
uniform vec3 terms;
out vec4 color;

void main() {
    // What rounding drops from big + n. A compiler that is free to reorder makes it zero.
    vec2 n = floor(gl_FragCoord.xy) * vec2(1.0, 3.0);
    precise vec2 sum = big + n;
    precise vec2 dropped = n - (sum - big);

    // The product rounds to terms.z, so this is zero unless it is fused into one operation.
    precise float unfused = terms.x * terms.y - terms.z;

    color = vec4(0.5 + dropped / 40.0, 0.3 + unfused * 1e7, 1.0);
}
