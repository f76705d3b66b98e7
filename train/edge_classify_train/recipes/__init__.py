"""Recipes: YAML files that say how a model is fitted. The built-in ones lie in this folder."""
