#version 450
layout(local_size_x = 1) in;
layout(push_constant) uniform Level {
    float level;
};
layout(set = 0, binding = 0) writeonly buffer Command {
    uint groups[3];
};

void main() {
    groups = uint[](uint(level * 8.0), 1u, 1u);
}
