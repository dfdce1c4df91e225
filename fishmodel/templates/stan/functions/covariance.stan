// The Cholesky factor of a covariance matrix, from its sds and the partial correlations of its
// lower triangle, row by row. With two effects, the one partial correlation is their correlation.
matrix covariance_root(array[] real sds, array[] real partial) {
  matrix[size(sds), size(sds)] root = rep_matrix(0, size(sds), size(sds));
  int k = 1;
  for (i in 1:size(sds)) {
    real left = sds[i];
    for (j in 1:(i - 1)) {
      root[i, j] = partial[k] * left;
      left *= exp(0.5 * log1m(square(partial[k])));
      k += 1;
    }
    root[i, i] = left;
  }
  return root;
}

// The inverse of a lower triangular matrix, by forward substitution.
matrix lower_inverse(matrix root) {
  matrix[rows(root), rows(root)] result = rep_matrix(0, rows(root), rows(root));
  for (i in 1:rows(root)) {
    result[i, i] = inv(root[i, i]);
    for (j in 1:(i - 1)) {
      real total = 0;
      for (k in j:(i - 1)) total -= root[i, k] * result[k, j];
      result[i, j] = total * result[i, i];
    }
  }
  return result;
}
