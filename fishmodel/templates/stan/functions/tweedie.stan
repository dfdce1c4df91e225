// floor(x), by search, because Stan cannot round a function of parameters to an integer.
int whole_number(real x) {
  int found = 0;
  int jump = 1;
  while (jump <= x && jump < 100000000) jump *= 2;
  while (jump >= 1) {
    if (found + jump <= x) found += jump;
    jump = jump %/% 2;
  }
  return found;
}

// The Tweedie density with 1 < power < 2 and mean exp(eta), for y sorted upward. A positive y needs
// W = sum of z^j / (j! Gamma(a j)), whose terms form a bell in j. A wide bell is summed at a stride
// of about 0.7 of its sd, with an error below 1e-8. Neighbouring y share their values of j.
real tweedie_log_lpdf(data vector y, vector eta, real phi, real power) {
  real a = (2 - power) / (power - 1);
  real total = (dot_product(y, exp((1 - power) * eta)) / (1 - power)
                - sum(exp((2 - power) * eta)) / (2 - power)) / phi;
  real log_scale = -a * log(power - 1) - (1 + a) * log(phi) - log(2 - power);
  int from = 1;
  while (from <= rows(y) && y[from] == 0) from += 1;
  while (from <= rows(y)) {
    real peak = y[from] ^ (2 - power) / (phi * (2 - power));
    real sd = sqrt(peak * (power - 1));
    int stride = max(1, whole_number(0.7 * sd + 1.4 - 0.8 * power));
    int first = max(1, whole_number(peak + 0.5) - 14 * stride);
    // The last y whose bell these j cover, and whose terms stay within a double's range
    real reach = fmin(((peak + 2 * stride) * phi * (2 - power)) ^ inv(2 - power),
                      y[from] * exp(15 / (a * stride)));
    int to = from;
    while (to < rows(y) && y[to + 1] <= reach) to += 1;
    vector[35] j = linspaced_vector(35, first, first + 34.0 * stride);
    vector[35] shared = j * log_scale - lgamma(j + 1) - lgamma(a * j);
    // Each term is relative to the largest of the first y, in both of its factors.
    vector[to - from + 1] log_y = log(y[from:to]);
    real middle = first + 1.0 * stride * (whole_number(fmax(peak - first, 0) / stride + 0.5));
    shared += a * log_y[1] * j;
    real top = max(shared);
    vector[to - from + 1] W = exp(a * ((log_y - log_y[1]) * (j - middle)')) * exp(shared - top);
    total += sum(log(W)) + rows(W) * (top + log(stride)) + a * middle * sum(log_y - log_y[1]) - sum(log_y);
    from = to + 1;
  }
  return total;
}
