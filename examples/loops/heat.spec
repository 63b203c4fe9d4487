param T, N : N >= 3
in A[i] : 0 <= i < N
U[t, i] : 0 <= t <= T, 0 <= i < N := case {
  t = 0 or i = 0 or i = N - 1 : A[i];
  otherwise : U[t-1, i] + 0.25 * (U[t-1, i-1] - 2 * U[t-1, i] + U[t-1, i+1]);
}
out V[i] : 0 <= i < N := U[T, i]
