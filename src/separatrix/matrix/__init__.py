"""Where X lives: in memory, on disk, on a cluster or on a device.

Loss, gradient and curvature are sums over rows. A `Block` computes them for some rows, whether those are
dense, sparse or on a GPU; `Rows` adds the blocks up, in a thread pool or through Dask.
"""
