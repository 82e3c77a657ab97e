#version 450
// Writes a command for each bar that is tall enough, and counts them.
layout(local_size_x = 1) in;
struct Command { uint indices; uint instances; uint firstIndex; int vertexOffset; uint firstInstance; };
layout(set = 0, binding = 0) readonly buffer Bars { float heights[]; };
layout(set = 0, binding = 1) writeonly buffer Commands { Command commands[]; };
layout(set = 0, binding = 2) buffer Count { uint count; };
layout(push_constant) uniform Cut { float least; };

void main() {
    uint bar = gl_WorkGroupID.x;
    if (heights[bar] >= least) {
        commands[atomicAdd(count, 1)] = Command(6, 1, 0, 0, bar);
    }
}
