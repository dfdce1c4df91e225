// Integrates out the values behind the first p columns of a Gram matrix that includes their prior
// precision. Returns the log determinant of that block, and the Gram matrix of the other columns.
tuple(real, matrix) eliminate_global(matrix gram, data int p) {
  int rest = rows(gram) - p;
  matrix[p, p] A = symmetrize_from_lower_tri(block(gram, 1, 1, p, p));
  matrix[p, rest] B = block(gram, 1, p + 1, p, rest);
  matrix[rest, rest] C = block(gram, p + 1, p + 1, rest, rest);
  matrix[p, p] L = cholesky_decompose(A);
  real log_det = 0;
  B = mdivide_left_tri_low(L, B);
  for (i in 1:p) log_det += 2 * log(L[i, i]);
  C -= crossprod(B);
  return (log_det, C);
}
