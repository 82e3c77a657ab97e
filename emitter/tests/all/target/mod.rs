//! HLSL, MSL, ESSL, bgfx packages and Direct3D containers.

#[cfg(feature = "cross")]
mod bgfx;
mod container;
#[cfg(feature = "cross")]
mod languages;
