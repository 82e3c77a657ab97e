#version 450
in vec2 position;

// Three varyings in one location.
layout(location = 0, component = 3) out float blue;
layout(location = 0, component = 0) out vec2 uv;
layout(location = 0, component = 2) out float radius;

void main() {
    uv = position * 0.5 + 0.5;
    radius = 0.3;
    blue = 0.8;
    gl_Position = vec4(position, 0.0, 1.0);
}
