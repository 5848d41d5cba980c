"""Work that is left for a worker."""
