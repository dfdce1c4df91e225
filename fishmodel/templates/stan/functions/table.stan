row_vector chebyshev(real x, int n) {
  row_vector[n] basis;
  basis[1] = 1;
  basis[2] = x;
  for (k in 3:n) basis[k] = 2 * x * basis[k - 1] - basis[k - 2];
  return basis;
}

// A field and independent errors give the rows a covariance sigma^2 V, and V depends only on the
// range and on sd / sigma. Returns log det V and D'V^-1 D = (R mixing)'(R mixing), from Chebyshev
// series over a box in the logs of those two: of log det V, of the logs of R's diagonal, and of its
// upper triangle over that diagonal. Outside the box a steep wall turns the sampler back.
tuple(real, matrix) field_table(real range, real ratio, data matrix box, data matrix series,
                                data int n_terms, data matrix mixing, data real wall) {
  int r = rows(mixing);
  array[2] real where = {log(range), log(ratio)};
  real log_det = 0;
  for (axis in 1:2) {
    real x = (2 * where[axis] - box[1, axis] - box[2, axis]) / (box[2, axis] - box[1, axis]);
    where[axis] = fmin(fmax(x, -1), 1);
    log_det += 2 * wall * square(x - where[axis]);
  }
  matrix[n_terms, cols(series) %/% n_terms] partial
      = to_matrix(chebyshev(where[1], rows(series)) * series, n_terms, cols(series) %/% n_terms);
  row_vector[cols(partial)] entries = chebyshev(where[2], n_terms) * partial;
  matrix[r, r] R = rep_matrix(0, r, r);
  int k = 1 + r;
  for (i in 1:r) {
    R[i, i] = exp(entries[1 + i]);
    for (j in (i + 1):r) {
      k += 1;
      R[i, j] = R[i, i] * entries[k];
    }
  }
  matrix[r, cols(mixing)] root = R * mixing;
  return (log_det + entries[1], crossprod(root));
}
