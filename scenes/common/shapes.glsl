// Signed distances, and soft edges for them: a hard edge would let drivers disagree on a whole pixel.

// 1 inside a shape and 0 outside, fading over 1/128 of the picture.
float cover(float signedDistance) {
    return clamp(0.5 - signedDistance * 128.0, 0.0, 1.0);
}

float disc(vec2 at, vec2 centre, float radius) {
    return distance(at, centre) - radius;
}

float roundedBox(vec2 at, vec2 centre, vec2 halfSize, float corner) {
    vec2 outside = abs(at - centre) - halfSize + corner;
    return length(max(outside, 0.0)) + min(max(outside.x, outside.y), 0.0) - corner;
}
