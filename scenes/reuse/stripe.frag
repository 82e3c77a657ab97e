#version 330
uniform vec3 uColor;
#ifdef FOG
uniform vec3 uFog;
#endif
out vec4 color;

void main() {
    color = vec4(uColor, 1.0);
#ifdef FOG
    color.rgb = mix(uColor, uFog, smoothstep(8.0, 16.0, gl_FragCoord.y));
#endif
}
