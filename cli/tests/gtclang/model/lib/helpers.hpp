#pragma once

inline double twice(double x) { return 2 * x; }

namespace physics {
template <typename T>
int sign(T x) { return x < 0 ? -3 : 3; }
}
