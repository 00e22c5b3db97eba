"""The score models, one per file. Each meets `registry.Estimator`."""
