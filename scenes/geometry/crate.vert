#version 330
uniform mat4 uModel;
uniform mat4 uViewProjection;
uniform mat3 uNormalMatrix;
in vec4 aPosition;
in vec2 aUv;
in vec3 aNormal;
out vec3 vNormal;
out vec2 vUv;

void main() {
    vNormal = uNormalMatrix * aNormal;
    vUv = aUv;
    gl_Position = uViewProjection * uModel * aPosition;
}
