cbuffer Material : register(b0) { float4 tint; };
Texture2D picture : register(t0);
SamplerState pictureSampler : register(s0);

float4 main(float4 colour : COLOR1) : SV_Target {
    return colour * tint * picture.Sample(pictureSampler, float2(0.5, 0.5));
}
