cbuffer Placement : register(b0) { float4 shift; };

struct Varyings {
    float4 at : SV_Position;
    float4 warm : COLOR0;
    float4 cool : COLOR1;
};

Varyings main(float3 position : POSITION) {
    Varyings sent = { float4(position, 1) + shift, float4(1, 0, 0, 1), float4(0, 1, 1, 1) };
    return sent;
}
