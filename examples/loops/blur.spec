param N
in  A[i] : 0 <= i < N
    B[i] : 0 <= i < N - 2 := (A[i] + A[i+1] + A[i+2]) / 3
out C[i] : 0 <= i < N - 4 := (B[i] + B[i+1] + B[i+2]) / 3
