"""Fitting a recipe's stages and calibrating the model that they make."""
