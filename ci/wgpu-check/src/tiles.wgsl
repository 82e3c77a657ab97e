// A compute pass places 16 overlapping tiles, and one instanced draw shows them with a depth test.
struct Light {
    color: vec3f,
    turn: f32,
}

@group(0) @binding(0) var<storage, read_write> placed: array<vec4f>;
@group(0) @binding(1) var<uniform> light: Light;
@group(0) @binding(2) var pattern: texture_2d<f32>;
@group(0) @binding(3) var smoothly: sampler;

@compute @workgroup_size(16)
fn place(@builtin(local_invocation_index) index: u32) {
    let angle = light.turn * f32(index);
    placed[index] = vec4f(0.6 * cos(angle), 0.6 * sin(angle), f32(index * 7u % 16u) / 16.0, 0.3);
}

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn corner(@builtin(vertex_index) index: u32, @location(0) tile: vec4f) -> Corner {
    let uv = vec2f(f32(index & 1u), f32(index >> 1u));
    return Corner(vec4f(tile.xy + tile.w * (2.0 * uv - 1.0), tile.z, 1.0), uv);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return vec4f(textureSample(pattern, smoothly, corner.uv).rgb * light.color * (1.0 - corner.position.z), 1.0);
}
