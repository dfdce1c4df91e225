// Correlated effects, a column each, with covariance root * root': each column given those before it.
matrix rescale_effects_lp(vector raw, matrix root, data vector information, vector pull) {
  int K = rows(raw) %/% rows(root);
  matrix[K, rows(root)] x;
  matrix[rows(root), rows(root)] R = lower_inverse(root);
  for (j in 1:rows(root)) {
    vector[K] m = rep_vector(0, K);
    vector[K] s = rep_vector(root[j, j], K);
    for (i in 1:(j - 1)) m -= (R[j, i] * root[j, j]) * x[:, i];
    x[:, j] = rescale_lp(segment(raw, (j - 1) * K + 1, K), m, s,
                         segment(information, (j - 1) * K + 1, K), segment(pull, (j - 1) * K + 1, K));
  }
  return x;
}
