"""Volumes that are too large for one process, and cohorts, on a Dask cluster.
A volume is the path or URL of a Zarr or OME-Zarr store, a Zarr, Dask or NumPy array, or a `Volume`, which
picks a channel or gives a spacing. Lengths are in mm, whatever the store's unit.

The examples assume `import tubula.cluster`, and that `client` is a Dask client.

Other Parameters
----------------
cluster
    A scheduler's address, a Dask client or a Dask cluster. By default the current client if there is one, and
    otherwise a cluster on this machine for the length of the call, which listens on 127.0.0.1 alone.
workers
    The processes of that local cluster. By default one per core, up to 8.
memory_limit
    Of each of them, in bytes or as in "4G": 200M or more. By default their share of the machine's.
device
    "cpu", "cuda", or "auto": a worker's GPU where there is one, if its memory limit is 1G or more.
threads
    CPU threads of each task. By default a local worker's share of the cores, and otherwise 1.
progress
    Called with a stage's name and the fraction done. If it raises, the call ends.
spacing
    The voxel size in mm, in place of the volume's.
block
    The voxels of one task, as one side or in the array's order. By default from the workers' memory.
scratch
    A folder for intermediate files that all workers share. By default the output's, or for `graph` the
    current one.
"""

try:
    import distributed as _distributed  # noqa: F401
    import zarr as _zarr  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"tubula.cluster needs {error.name}; install it with: pip install 'tubula[dask]'", name=error.name
    ) from None

from ._cohort import cohort
from ._stages import graph, ved, vesselness
from ._volume import Volume

__all__ = ["Volume", "cohort", "graph", "ved", "vesselness"]
