#ifndef PHASES
#error the scene defines PHASES
#endif

vec3 palette(float along) {
    return 0.55 + 0.4 * cos(6.2831853 * (along + PHASES));
}
