layout(location = 0) rayPayloadInEXT vec3 seen;
layout(location = 1) rayPayloadEXT bool isLit;
layout(location = 0) callableDataEXT Shading shading;

// Sends a ray to the light, which only the second miss shader lets through.
void shade(vec3 normal) {
    vec3 at = gl_WorldRayOriginEXT + gl_HitTEXT * gl_WorldRayDirectionEXT;
    // After a nested ray, lavapipe 26.2 gives the index of what that one hit.
    vec3 tint = tints[gl_InstanceCustomIndexEXT];
    isLit = false;
    uint flags = gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;
    traceRayEXT(world, flags, 0xff, 0, 0, 1, at + 0.01 * normal, 0.0, toLight, 10.0, 1);
    shading = Shading(tint, normal, isLit);
    executeCallableEXT(0, 0);
    seen = shading.color;
}
