"""Many fits at once, on this machine's cores or on a cluster."""

from fishmodel.api.batches.outcomes import Batch
from fishmodel.api.batches.running import fit_many

__all__ = ["Batch", "fit_many"]
