program Flag;
variant WAVE;
variant NIGHT;

attribute vec4 aPosition;
attribute vec2 aUv;
varying vec2 vUv;

uniform vec3 uCloth : source_color;
#ifdef WAVE
uniform float uSwell : hint_range(0.0, 0.3);
#endif
#ifdef NIGHT
uniform sampler2D uMoonlight : texture_unit(3), filter_linear;
#endif

void vertex() {
    vUv = aUv;
    gl_Position = aPosition;
}

void fragment() {
    vec2 at = vUv;
#ifdef WAVE
    at.y += uSwell * sin(14.0 * at.x);
#endif
    float stripe = 1.0 - smoothstep(0.1, 0.13, abs(at.y - 0.6));
    float hoist = 1.0 - smoothstep(0.24, 0.25, at.x + 0.4 * abs(at.y - 0.6));
    COLOR = vec4(mix(mix(uCloth, vec3(1.0), stripe), vec3(1.0, 0.76, 0.27), hoist), 1.0);
#ifdef NIGHT
    COLOR.rgb *= texture(uMoonlight, at).rgb;
#endif
}
