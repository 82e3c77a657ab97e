#version 450
layout(push_constant) uniform Object {
    mat4 uModel;
    mat3 uNormalMatrix;
};
layout(set = 0, binding = 3) uniform Frame {
    mat4 uViewProjection;
};
layout(location = 0) in vec4 aPosition;
layout(location = 5) in vec2 aUv;
layout(location = 2) in vec3 aNormal;
layout(location = 1) out vec3 vNormal;
layout(location = 0) out vec2 vUv;

void main() {
    vNormal = uNormalMatrix * aNormal;
    vUv = aUv;
    gl_Position = uViewProjection * uModel * aPosition;
}
