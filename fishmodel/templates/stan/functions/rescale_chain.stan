// A Markov chain, x[t] = phi[t] x[t - 1] + N(0, s[t]^2), from coordinates whose posterior is close
// to N(0, 1). The data are summed up as a pseudo-observation of each state, with precision
// `information` and precision times value `pull`; any choice of those gives the same posterior.
vector rescale_chain_lp(vector raw, vector phi, vector s, data vector information, vector pull) {
  vector[rows(raw)] shrinkage = inv_sqrt(1 + information .* square(s));
  vector[rows(raw)] z;
  vector[rows(raw)] x;
  for (t in 1:rows(raw)) {
    real m = t == 1 ? 0 : phi[t] * x[t - 1];
    z[t] = shrinkage[t] * fma(shrinkage[t] * s[t], fma(m, -information[t], pull[t]), raw[t]);
    x[t] = fma(s[t], z[t], m);
  }
  target += std_normal_lpdf(z) + sum(log(shrinkage));
  return x;
}
