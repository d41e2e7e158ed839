"""HDF5 files: opening them safely, and the layouts that are not AnnData's."""
