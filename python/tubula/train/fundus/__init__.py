"""The recipes of the models that the library embeds. `python -m tubula.train.fundus` trains them."""
