// Forces, boundaries and thermodynamics.
#include "../kernels/buoyancy.cpp"
#include "../kernels/coriolis.cpp"
#include "../kernels/latent_heating.cpp"
#include "../kernels/lateral_relaxation.cpp"
#include "../kernels/rayleigh_damping.cpp"
#include "../kernels/reference_state.cpp"
#include "../kernels/saturation_adjustment.cpp"
#include "../kernels/temperature_conversion.cpp"
