program PremulAlphaSpot;
shader_type canvas_item;
render_mode blend_premul_alpha;

#include "spot.inc"

void fragment() {
    COLOR *= spot();
}
