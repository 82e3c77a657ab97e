#include <metal_stdlib>
#include <simd/simd.h>

using namespace metal;

struct Totals
{
    uint totals[1];
};

struct Push
{
    float4 fill;
};

constant uint3 gl_WorkGroupSize [[maybe_unused]] = uint3(8u, 1u, 1u);

kernel void main0(device Totals& TotalsData [[buffer(0)]], constant Push& push [[buffer(1)]], texture2d<float, access::write> picture [[texture(0)]], uint3 gl_GlobalInvocationID [[thread_position_in_grid]])
{
    TotalsData.totals[gl_GlobalInvocationID.x]++;
    picture.write(push.fill, uint2(int2(int3(gl_GlobalInvocationID).xy)));
}

