"""Text, clustering, features and classifiers. Nothing here imports Beam."""
