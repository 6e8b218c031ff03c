"""The recipes of the two models that the library embeds. `python -m tubula.train.fundus` trains them."""
