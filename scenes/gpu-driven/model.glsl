#extension GL_EXT_buffer_reference : require
struct Vertex { vec2 position; vec2 uv; };
layout(buffer_reference, std430) readonly buffer Vertices { Vertex vertices[]; };
layout(buffer_reference, std430) buffer Tint { vec4 tint; };
layout(buffer_reference, std430) readonly buffer Model { Vertices mesh; Tint paint; };
