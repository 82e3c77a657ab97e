#version 100
#extension GL_OES_standard_derivatives : enable
precision mediump float;

uniform sampler2D uDecal;
uniform float uCutoff;
varying vec2 vUv;

float edge(float distance) {
    return distance / fwidth(distance);
}

vec4 masked(sampler2D mask) {
    if (texture2D(mask, vUv).r < uCutoff) {
        discard;
    }
    return texture2D(uDecal, vUv);
}
