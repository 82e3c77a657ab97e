// 1 in the middle of the sprite, and 0 before its edges.
float spot() {
    return 1.0 - smoothstep(0.45, 0.49, distance(UV, vec2(0.5)));
}
