#version 330
// A bar that moves to the right, over its own fading trail.
uniform sampler2D uBefore;
uniform float uLeft;
uniform vec3 uFade;
in vec2 vUv;
out vec4 color;

void main() {
    bool isOnBar = gl_FragCoord.x > uLeft && gl_FragCoord.x < uLeft + 8.0;
    color = vec4(isOnBar ? vec3(1.0) : uFade * texture(uBefore, vUv).rgb, 1.0);
}
