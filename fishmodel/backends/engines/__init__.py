"""Stan and JAGS as services: code and data go in, draws come out. Nothing here knows about models."""

from fishmodel.backends.engines.cmdstan import check_stan
from fishmodel.backends.engines.jags import check_jags, run_jags
from fishmodel.backends.engines.jags_files import write_jags
from fishmodel.backends.engines.job import Chains, Job
from fishmodel.backends.engines.stan import run_stan, stan_model
from fishmodel.backends.engines.stan_files import write_stan
from fishmodel.backends.engines.toolchain import doctor, install

__all__ = [
    "Chains",
    "Job",
    "check_jags",
    "check_stan",
    "doctor",
    "install",
    "run_jags",
    "run_stan",
    "stan_model",
    "write_jags",
    "write_stan",
]
