#extension GL_EXT_ray_tracing : require
layout(set = 0, binding = 0) uniform accelerationStructureEXT world;
layout(set = 0, binding = 1) uniform Studio {
    vec3 toLight;
    vec3 sky;
    vec3 tints[3];
};

// What the callable shader is given, and gives back in `color`.
struct Shading {
    vec3 color;
    vec3 normal;
    bool isLit;
};
