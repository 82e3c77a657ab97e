#version 330
in vec3 aPosition;
in vec3 aNormal;
in vec2 aUv;
in vec4 base_color;
out vec3 vNormal;
out vec2 vUv;
out vec4 vColor;

void main() {
    vNormal = aNormal;
    vUv = aUv;
    vColor = base_color;
    gl_Position = vec4(aPosition.xy, 0.5 - aPosition.z, 1.0);
}
