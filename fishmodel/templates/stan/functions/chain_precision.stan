// The tridiagonal precision of a Markov chain: x[t] = phi[t] x[t - 1] + N(0, variance[t]).
matrix chain_precision(vector phi, vector variance) {
  matrix[rows(phi), rows(phi)] Q = diag_matrix(inv(variance));
  for (t in 2:rows(phi)) {
    Q[t, t - 1] = -phi[t] / variance[t];
    Q[t - 1, t] = Q[t, t - 1];
    Q[t - 1, t - 1] += square(phi[t]) / variance[t];
  }
  return Q;
}
