"""Training a frames-only world on footage that has controls and nothing else."""
