program GBuffer;

attribute vec4 aPosition;
attribute vec3 aNormal;
varying vec3 vWorld;
varying vec3 vNormal;

uniform mat4 g_WorldMatrix;
uniform mat4 g_ViewMatrix;
uniform mat4 g_ProjMatrix;
uniform vec3 uAlbedo : source_color;
uniform float uGlow;

#ifdef FRAGMENT_STAGE
out vec4 albedo;
out vec4 normal;
out vec4 position;
#endif

void vertex() {
    vWorld = (g_WorldMatrix * aPosition).xyz;
    vNormal = mat3(g_WorldMatrix) * aNormal;
    gl_Position = g_ProjMatrix * g_ViewMatrix * vec4(vWorld, 1.0);
}

void fragment() {
    albedo = vec4(uAlbedo, 1.0);
    normal = vec4(0.5 + 0.5 * normalize(vNormal), 1.0);
    position = vec4(0.5 + vWorld / 8.0, 1.0);
    // The light that the surface gives off. COLOR is the last output, at location 3.
    COLOR = vec4(uGlow * uAlbedo, 1.0);
}
