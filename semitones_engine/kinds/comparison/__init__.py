"""The `comparison` kind: what changes between conditions, with samples as the replicates."""
