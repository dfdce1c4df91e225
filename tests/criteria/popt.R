# JAGS's own mean deviance and popt for sardine M1, from the model as the paper writes it.
suppressMessages({library(rjags); load.module("glm")})
d <- read.csv(commandArgs(TRUE)[1])
code <- "model {
  for (i in 1:length(y)) { y[i] ~ dnorm(b[1,g[i],r[i]] + b[2,g[i],r[i]] * t[i], tau[r[i]]) }
  for (k in 1:2) {
    for (j in 1:max(g)) { b[k,j,1:2] ~ dmnorm(beta[k,], Q[k,,]) }
    V[k,1,1] <- s[k,1]^2; V[k,2,2] <- s[k,2]^2; V[k,1,2] <- cor[k] * s[k,1] * s[k,2]; V[k,2,1] <- V[k,1,2]
    Q[k,1:2,1:2] <- inverse(V[k,,]); cor[k] ~ dunif(-1, 1)
    for (j in 1:2) { beta[k,j] ~ dnorm(0, 0.01); s[k,j] ~ dunif(0, 10) }
    sigma[k] ~ dunif(0, 10); tau[k] <- sigma[k]^-2
  }
}"
data <- list(y = log(d$tonnes), t = d$year - 1985, g = as.integer(factor(d$country)), r = as.integer(factor(d$sector)))
start <- function(seed) list(sigma = c(1, 1), .RNG.name = "base::Mersenne-Twister", .RNG.seed = seed)
model <- jags.model(textConnection(code), data, lapply(1:2, start), n.chains = 2, n.adapt = 500, quiet = TRUE)
found <- dic.samples(model, as.integer(commandArgs(TRUE)[2]), type = "popt", progress.bar = "none")
cat(sum(found$deviance), sum(found$penalty), "\n")
