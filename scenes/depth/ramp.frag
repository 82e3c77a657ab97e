#version 330
uniform vec3 uNear;
uniform vec3 uFar;
out vec4 color;

void main() {
    color = vec4(mix(uNear, uFar, clamp(gl_FragCoord.z, 0.0, 1.0)), 1.0);
}
