#version 450
#include "model.glsl"
// Dims a model's paint, which it reaches through two pointers.
layout(local_size_x = 1) in;
layout(push_constant) uniform Job { Model model; float gain; };

void main() {
    model.paint.tint.rgb *= gain;
}
