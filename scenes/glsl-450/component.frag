#version 450
// Matched by location and component, not by name or order.
layout(location = 0, component = 2) in float size;
layout(location = 0, component = 3) in float level;
layout(location = 0, component = 0) in vec2 at;
out vec4 color;

void main() {
    vec2 away = abs(at - vec2(0.375, 0.625));
    color = vec4(at, max(away.x, away.y) < size ? level : 0.1, 1.0);
}
