program MulSpot;
shader_type canvas_item;
render_mode blend_mul;

#include "spot.inc"

void fragment() {
    COLOR = mix(vec4(1.0), COLOR, spot());
}
