#version 450
// One step of Euler's method, from the particles of the frame before.
layout(local_size_x = 3) in;
struct Particle { vec2 position; vec2 velocity; };
layout(set = 0, binding = 0) readonly buffer Before { Particle before[]; };
layout(set = 0, binding = 1) writeonly buffer After { Particle particles[]; };
layout(push_constant) uniform Weather { vec2 force; };

void main() {
    Particle old = before[gl_GlobalInvocationID.x];
    particles[gl_GlobalInvocationID.x] = Particle(old.position + old.velocity, old.velocity + force);
}
