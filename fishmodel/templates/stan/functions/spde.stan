// A Matern field of smoothness 1 at the mesh's nodes, a column for each time of the chain (phi,
// variance). Its precision is K C^-1 K / (4 pi kappa^2 sd^2), where K = kappa^2 C + G, C is the
// lumped mass matrix, G the stiffness matrix, and the eigenvalues are those of C^-1 G.
real spde_lpdf(matrix x, real sd, real range, vector phi, vector variance, data vector C,
               data vector G_value, data array[] int G_column, data array[] int G_start,
               data vector eigenvalues) {
  int K = rows(x);
  real kappa_squared = 8 / square(range);
  real total = cols(x) * (sum(log(kappa_squared + eigenvalues)) + 0.5 * sum(log(C)));
  for (t in 1:cols(x)) {
    vector[K] fresh = x[:, t];
    if (t > 1) fresh -= phi[t] * x[:, t - 1];
    vector[K] white = (kappa_squared * C .* fresh
                       + csr_matrix_times_vector(K, K, G_value, G_column, G_start, fresh)) ./ sqrt(C);
    total += normal_lpdf(white | 0, sd * sqrt(4 * pi() * kappa_squared * variance[t]));
  }
  return total;
}
