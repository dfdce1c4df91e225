// Whitens columns whose covariance V is that of a Markov chain (x[t] = phi x[t - 1] + N(0, variance),
// by kind of step) plus independent noise, with a scalar Kalman filter. Series that share their times
// form a batch, {times, columns, groups}, which is filtered once. Returns log det V, summed over
// groups, and the products: a zero, then each batch's X'V^-1 X, flattened.
tuple(real, vector) filter_products(data vector x, data array[,] int batch, data int n_products,
                                    data array[] int kind, vector phi, vector variance,
                                    data vector weight, real noise) {
  real log_det = 0;
  vector[n_products] products;
  vector[rows(phi)] phi_squared = square(phi);
  int value = 0;
  int time = 0;
  int product = 1;
  products[1] = 0;
  for (b in 1:size(batch)) {
    int width = batch[b, 2];
    matrix[width, batch[b, 1]] white;
    vector[batch[b, 1]] precision;  // of each observation given the earlier ones
    real uncertainty = 0;           // variance of the state given the observations so far
    real unexplained = 0;           // the state's mean is x - unexplained * white
    for (t in 1:batch[b, 1]) {
      int k = kind[time + t];
      real error = noise * weight[time + t];
      real ahead = fma(phi_squared[k], uncertainty, variance[k]);
      precision[t] = inv(ahead + error);
      real now = sqrt(precision[t]);
      if (t == 1) {
        for (c in 1:width) white[c, t] = now * x[value + c];
      } else {
        real past = -phi[k] * now;
        real memory = -past * unexplained;
        for (c in 1:width)
          white[c, t] = fma(memory, white[c, t - 1], fma(past, x[value + c - width], now * x[value + c]));
      }
      unexplained = error * now;
      uncertainty = ahead * error * precision[t];
      value += width;
    }
    log_det -= batch[b, 3] * sum(log(precision));
    products[(product + 1):(product + width * width)] = to_vector(tcrossprod(white));
    product += width * width;
    time += batch[b, 1];
  }
  return (log_det, products);
}

// Adds the Gram matrices of a response's series, found among its products, to those columns of gram.
matrix add_products(matrix gram, vector products, data array[] int columns, data array[,,] int index) {
  matrix[rows(gram), cols(gram)] result = gram;
  for (i in 1:size(columns)) {
    for (j in 1:i) {
      result[columns[i], columns[j]] += sum(products[index[i, j]]);
      result[columns[j], columns[i]] = result[columns[i], columns[j]];
    }
  }
  return result;
}
