#version 450
layout(local_size_x = 16) in;
layout(set = 0, binding = 0) readonly buffer Changes {
    int changes[16];
};
layout(set = 0, binding = 1) writeonly buffer Totals {
    int totals[16];
};
shared int sums[16];

void main() {
    uint own = gl_LocalInvocationID.x;
    sums[own] = changes[own];
    for (uint reach = 1u; reach < 16u; reach *= 2u) {
        barrier();
        int earlier = own >= reach ? sums[own - reach] : 0;
        barrier();
        sums[own] += earlier;
    }
    totals[own] = sums[own];
}
