program Sprite;
batched Sprites;
shader_type canvas_item;
render_mode blend_mix;

void fragment() {
    // It fades out towards its edges, which can then lie anywhere.
    vec2 inset = 0.5 - abs(UV - 0.5);
    COLOR *= texture(TEXTURE, UV);
    COLOR.rgb = mix(COLOR.rgb, COLOR.gbr, PALETTE_OFFSET);
    COLOR.a *= smoothstep(0.0, 0.04, min(inset.x, inset.y));
}
