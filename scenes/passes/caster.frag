#version 330
// Only depth is written.
void main() {}
