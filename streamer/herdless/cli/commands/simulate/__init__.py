"""Run simulations whose truth is known."""
