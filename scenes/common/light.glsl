// Lambert's law over an ambient floor.
float shade(vec3 normal, vec3 toLight) {
    return 0.3 + 0.7 * max(dot(normalize(normal), normalize(toLight)), 0.0);
}
