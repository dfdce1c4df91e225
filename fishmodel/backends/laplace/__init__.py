"""The built-in back end: importance sampling of the parameters, with the latent values integrated out."""

from fishmodel.backends.laplace.sampling import sample

__all__ = ["sample"]
