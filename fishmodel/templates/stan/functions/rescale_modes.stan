// A Matern field's coordinates in the mesh's eigenvectors, a column for each time. They are
// independent, with sds that fall with the eigenvalue, and each follows the chain (phi, variance).
matrix rescale_modes_lp(vector raw, real sd, real range, data vector eigenvalues, int chained,
                        vector phi, vector variance, data vector information, vector pull) {
  int K = rows(eigenvalues);
  vector[K] mode_sd = (sqrt(32 * pi()) * sd / range) ./ (8 / square(range) + eigenvalues);
  matrix[K, rows(phi)] x;
  for (t in 1:rows(phi)) {
    vector[K] m = rep_vector(0, K);
    vector[K] s = mode_sd;
    if (chained) s *= sqrt(variance[t]);
    if (chained && t > 1) m = phi[t] * x[:, t - 1];
    x[:, t] = rescale_lp(segment(raw, (t - 1) * K + 1, K), m, s,
                         segment(information, (t - 1) * K + 1, K), segment(pull, (t - 1) * K + 1, K));
  }
  return x;
}
