// Values with the prior N(m, s^2), from coordinates whose posterior is close to N(0, 1). The data
// are summed up as a pseudo-observation of each value, with precision `information` and with
// precision times value `pull`. Any choice of those two gives the same posterior; no information
// gives the usual non-centred form. Adds the prior and the Jacobian.
vector rescale_lp(vector raw, vector m, vector s, data vector information, vector pull) {
  vector[rows(raw)] z;
  vector[rows(raw)] shrinkage;
  vector[rows(raw)] x;
  for (k in 1:rows(raw)) {
    shrinkage[k] = inv_sqrt(fma(square(s[k]), information[k], 1));
    z[k] = shrinkage[k] * fma(shrinkage[k] * s[k], fma(m[k], -information[k], pull[k]), raw[k]);
    x[k] = fma(s[k], z[k], m[k]);
  }
  target += std_normal_lpdf(z) + sum(log(shrinkage));
  return x;
}
