"""What options and spec keys may be set to. It imports nothing, so that the command line can list them at once."""

ENGINES = ("stan", "jags")  # the back ends that sample a generated program
BACKENDS = (*ENGINES, "laplace")  # each has its function in backends/fitting.py
FORMS = ("fast", "plain")
IMAGE_FORMATS = ("png", "svg", "pdf")
