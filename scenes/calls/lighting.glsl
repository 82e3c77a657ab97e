// A library with no #version: structs, arrays, matrices, overloads and out parameters.
const int TAPS = 3;

struct Light {
    vec3 color;
    float power;
};

uniform float uExposure;

vec3 lit(Light lights[2], mat2 mixer, out float total, inout int count) {
    vec2 powers = mixer * vec2(lights[0].power, lights[1].power);
    total = powers.x + powers.y;
    count += 2;
    return (lights[0].color * powers.x + lights[1].color * powers.y) * uExposure;
}

float halved(float x) { return x / 2.0; }
int halved(int x) { return x / 2; }
double halved(double x) { return x / 2.0lf; }

float[TAPS] reversed(float taps[TAPS], bool negate) {
    float factor = negate ? -1.0 : 1.0;
    return float[TAPS](taps[2] * factor, taps[1] * factor, taps[0] * factor);
}

uint scrambled(uint x) { return x ^ x >> 16; }
