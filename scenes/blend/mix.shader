program MixSpot;
shader_type canvas_item;
render_mode blend_mix;

#include "spot.inc"

void fragment() {
    COLOR.a *= spot();
}
