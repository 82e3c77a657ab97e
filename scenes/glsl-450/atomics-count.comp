#version 450
layout(local_size_x = 64) in;

layout(std430) restrict readonly buffer Limits { uint first; };
layout(std430) coherent buffer Bins { uint counts[8]; volatile uint largest; };

void main() {
    // Bin N takes the 2N + 1 numbers from N squared on.
    uint n = gl_LocalInvocationIndex;
    atomicAdd(counts[uint(sqrt(float(n) + 0.5))], 1u);
    atomicMax(largest, first + n);
}
