#version 330
// Unrolls a cube: longitude from +z through +x across, and latitude upwards.
uniform samplerCube uSky;
in vec2 vUv;
out vec4 color;

void main() {
    vec2 angles = radians((vUv - 0.5) * vec2(360.0, 180.0));
    color = texture(uSky, vec3(sin(angles.x) * cos(angles.y), sin(angles.y), cos(angles.x) * cos(angles.y)));
}
