#version 330
// The mean of four texels of the level before, dimmed.
uniform sampler2D uLarger;
uniform float uGain;
out vec4 color;

void main() {
    color = vec4(uGain * texture(uLarger, 2.0 * gl_FragCoord.xy / vec2(textureSize(uLarger, 0))).rgb, 1.0);
}
