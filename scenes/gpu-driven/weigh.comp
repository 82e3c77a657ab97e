#version 450
// A weighted sum, over as many layers as the pipeline says.
layout(local_size_x = 1) in;
layout(constant_id = 0) const int LAYERS = 1;
layout(set = 0, binding = 0) uniform sampler2D layers[LAYERS];
layout(set = 0, binding = 1) uniform Weights { float weights[LAYERS]; };
layout(set = 0, binding = 2) writeonly buffer Result { vec4 blended; };

void main() {
    vec4 sum = vec4(0.0);
    for (int layer = 0; layer < LAYERS; layer++) {
        sum += weights[layer] * texelFetch(layers[layer], ivec2(0), 0);
    }
    blended = sum;
}
