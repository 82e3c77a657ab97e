#version 450
layout(set = 0, binding = 0) uniform Material {
    float gloss;
    vec3 tint;
    vec4 rim;
} material;
layout(set = 0, binding = 1) uniform sampler2D uAlbedo;
layout(set = 0, binding = 2) uniform sampler2D uDetail;
layout(set = 0, binding = 3) uniform sampler2D uGlow;
layout(set = 0, binding = 4) uniform sampler2DArray uDecals;
layout(location = 0) in vec2 vUv;
layout(location = 1) in vec2 vShade;
layout(location = 2) flat in uint vLayer;
layout(location = 0) out vec4 oColor;
void main() {
    vec3 base = texture(uAlbedo, vUv).rgb * material.tint + 0.2 * texture(uDetail, 2.0 * vUv).rgb;
    vec3 light = material.gloss * texture(uGlow, vUv).rgb + 0.2 * texture(uDecals, vec3(vUv, vLayer)).rgb;
    oColor = vec4(0.6 * vShade.x * base + 0.4 * light + 0.3 * vShade.y * material.rim.rgb * material.rim.a, 1.0);
}
