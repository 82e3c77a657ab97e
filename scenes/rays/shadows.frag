#version 460
#extension GL_EXT_ray_query : require
layout(set = 0, binding = 1) uniform accelerationStructureEXT casters;
layout(set = 0, binding = 2) uniform Surface {
    vec3 tint;
    vec3 toLight;
};
layout(location = 0) in vec3 vPosition;
layout(location = 1) in vec3 vNormal;
layout(location = 0) out vec4 color;

void main() {
    vec3 normal = normalize(vNormal);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, casters, gl_RayFlagsTerminateOnFirstHitEXT, 0xff, vPosition + 0.03 * normal, 0.0, toLight, 10.0);
    while (rayQueryProceedEXT(query)) {}
    bool isLit = rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT;
    color = vec4(tint * (0.25 + (isLit ? 0.75 * max(dot(normal, toLight), 0.0) : 0.0)), 1.0);
}
