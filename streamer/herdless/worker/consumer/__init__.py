"""Faust, made to hand each agent all its fetched records at once."""
