"""The parts of the default score model, which `estimators/heard.py` puts together."""
