// Integrates out each group's own effects, whose prior precision is Q. For each design in turn,
// local holds A = Z'V^-1 Z, then the B = Z'V^-1 D of each of its copies. Returns the sums over
// groups of log det(Q + A) and of B'(Q + A)^-1 B.
tuple(real, matrix) eliminate_local(matrix local, matrix Q, data array[] int groups,
                                    data array[] int copies, data int n_columns) {
  int q = rows(Q);
  real log_det = 0;
  matrix[q * sum(copies), n_columns] explained;
  int at = 0;
  int done = 0;
  for (d in 1:size(groups)) {
    matrix[q, q] A = block(local, 1, at + 1, q, q);
    matrix[q, copies[d] * n_columns] B = block(local, 1, at + q + 1, q, copies[d] * n_columns);
    matrix[q, q] L = cholesky_decompose(Q + A);
    B = mdivide_left_tri_low(L, B);
    for (i in 1:q) log_det += 2 * groups[d] * log(L[i, i]);
    explained[(done + 1):(done + q * copies[d])] = to_matrix(B, q * copies[d], n_columns);
    at += q + cols(B);
    done += q * copies[d];
  }
  return (log_det, crossprod(explained));
}
