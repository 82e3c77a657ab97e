#include <metal_stdlib>
#include <simd/simd.h>

using namespace metal;

struct Light
{
    float power;
    float2 at;
};

struct _Globals
{
    float4x4 uPlace;
    Light lights[2];
    int pick;
};

struct main0_out
{
    float3 vUnread [[user(locn0)]];
    float2 vUv [[user(locn1)]];
    float4 gl_Position [[position]];
};

struct main0_in
{
    float3 aPosition [[attribute(0)]];
    float2 aUv [[attribute(1)]];
};

vertex main0_out main0(main0_in in [[stage_in]], constant _Globals& GlobalsData [[buffer(0)]])
{
    main0_out out = {};
    out.vUnread = in.aPosition;
    out.vUv = in.aUv;
    out.gl_Position = GlobalsData.uPlace * float4(in.aPosition, 1.0);
    out.gl_Position.z = (out.gl_Position.z + out.gl_Position.w) * 0.5;
    out.gl_Position.y = -out.gl_Position.y;
    return out;
}

#pragma clang diagnostic ignored "-Wmissing-prototypes"

#include <metal_stdlib>
#include <simd/simd.h>

using namespace metal;

template <typename T>
static inline depth2d<T> spvDepthCast(texture2d<T> t)
{
    return reinterpret_cast<thread const depth2d<T> &>(t);
}

template <typename T>
static inline depth2d_array<T> spvDepthCast(texture2d_array<T> t)
{
    return reinterpret_cast<thread const depth2d_array<T> &>(t);
}

template <typename T>
static inline depthcube<T> spvDepthCast(texturecube<T> t)
{
    return reinterpret_cast<thread const depthcube<T> &>(t);
}

template <typename T>
static inline depthcube_array<T> spvDepthCast(texturecube_array<T> t)
{
    return reinterpret_cast<thread const depthcube_array<T> &>(t);
}

struct Light
{
    float power;
    float2 at;
};

struct _Globals
{
    float4x4 uPlace;
    Light lights[2];
    int pick;
};

struct Material
{
    float3 tint;
};

struct main0_out
{
    float4 colour [[color(0)]];
    float lit [[color(1)]];
};

struct main0_in
{
    float2 vUv [[user(locn1)]];
};

static inline __attribute__((always_inline))
float4 fetch_(texture2d<float> image, sampler imageSmplr, constant _Globals& GlobalsData, thread float2& vUv)
{
    float2 _34;
    if (GlobalsData.pick > 0)
    {
        _34 = vUv;
    }
    else
    {
        _34 = GlobalsData.lights[GlobalsData.pick].at;
    }
    return image.sample(imageSmplr, _34);
}

fragment main0_out main0(main0_in in [[stage_in]], constant _Globals& GlobalsData [[buffer(0)]], constant Material& material [[buffer(1)]], texture2d<float> uAlbedo [[texture(0)]], texture2d<float> uShadow [[texture(1)]], sampler uAlbedoSmplr [[sampler(0)]], sampler uShadowSmplr [[sampler(1)]])
{
    main0_out out = {};
    out.colour = fetch_(uAlbedo, uAlbedoSmplr, GlobalsData, in.vUv) * float4(material.tint, GlobalsData.lights[1].power);
    float3 _81 = float3(in.vUv, 0.5);
    out.lit = spvDepthCast(uShadow).sample_compare(uShadowSmplr, _81.xy, _81.z);
    return out;
}

