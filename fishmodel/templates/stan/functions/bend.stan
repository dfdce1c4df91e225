// A smooth increasing map that carries N(0, 1) close to a parameter's posterior, on its unbounded
// scale. Its terms come from a pilot fit; any others give the same posterior, only more slowly.
real bend_jacobian(real z, data row_vector term) {
  real above = log1p_exp(z);
  real below = above - z;
  real side = inv_logit(z);
  jacobian += log(term[2] + 2 * (term[3] * below * (1 - side) + term[4] * above * side));
  return term[1] + term[2] * z - term[3] * square(below) + term[4] * square(above);
}
