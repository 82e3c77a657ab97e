program AddSpot;
shader_type canvas_item;
render_mode blend_add;

#include "spot.inc"

void fragment() {
    COLOR.a *= spot();
}
