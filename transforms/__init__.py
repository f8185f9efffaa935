"""PTransforms."""
