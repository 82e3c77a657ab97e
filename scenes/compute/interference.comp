#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 4) const float WAVES = 1.0;
layout(push_constant) uniform Sources {
    vec2 strong;
    vec2 weak;
};
layout(set = 0, binding = 0, rgba8) uniform writeonly image2D pond;

void main() {
    vec2 at = vec2(gl_GlobalInvocationID.xy) + 0.5;
    float height = 0.3 * cos(distance(at, strong) * WAVES) + 0.2 * cos(distance(at, weak) * WAVES);
    imageStore(pond, ivec2(at), vec4(mix(vec3(0.05, 0.15, 0.4), vec3(0.7, 1.0, 0.95), 0.5 + height), 1.0));
}
