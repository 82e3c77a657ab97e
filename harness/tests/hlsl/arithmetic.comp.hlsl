struct Push { float first; };
[[vk::push_constant]] Push push;

cbuffer Inputs : register(b0) {
    float weights[2];
    float after;
    row_major float2x2 turn;
};
RWStructuredBuffer<float> results : register(u0);

[numthreads(1, 1, 1)]
void main() {
    results[0] = fmod(push.first, weights[1]);
    results[1] = push.first % weights[1];
    results[2] = after;
    results[3] = turn[0][1];
}
