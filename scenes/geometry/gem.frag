#version 330
uniform vec3 uCool;
uniform vec3 uWarm;
in vec3 vNormal;
out vec4 color;

void main() {
    color = vec4(mix(uCool, uWarm, 0.5 + 0.5 * sin(dot(normalize(vNormal), vec3(3.0, 2.0, -1.0)))), 1.0);
}
