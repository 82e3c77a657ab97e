cbuffer Placement : register(b0) { float4x4 place; };

struct Varyings {
    float4 at : SV_Position;
    float4 warm : COLOR0;
    float4 cool : COLOR1;
};

Varyings main(float3 position : POSITION) {
    Varyings sent = { mul(place, float4(position + float3(3, 0, 0), 1)), float4(1, 0, 0, 1), float4(0, 1, 1, 1) };
    return sent;
}
