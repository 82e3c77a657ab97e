#version 330
uniform vec2 uDrift;
in vec2 aCorner;
in vec3 aCircle;
in vec4 aTint;
out vec2 vCorner;
out vec4 vTint;

void main() {
    vCorner = aCorner;
    vTint = aTint;
    gl_Position = vec4(aCircle.xy + aCorner * aCircle.z + uDrift * float(gl_InstanceID), 0.0, 1.0);
}
