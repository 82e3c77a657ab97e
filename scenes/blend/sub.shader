program SubSpot;
shader_type canvas_item;
render_mode blend_sub;

#include "spot.inc"

void fragment() {
    COLOR.a *= spot();
}
