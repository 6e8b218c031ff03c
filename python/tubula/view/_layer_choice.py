"""A drop-down list of layers."""

from tubula.view._controls import Action, choice
from tubula.view._layers import Layer


class LayerChoice:
    def __init__(self, name: str, changed: Action = lambda: None, *, none: str | None = None) -> None:
        """`none` is the text of an entry that stands for no layer."""
        self._none = none
        self.layers: list[Layer | None] = []
        self.widget = choice(name, (), changed)

    @property
    def layer(self) -> Layer | None:
        index = self.widget.currentIndex()
        return self.layers[index] if index >= 0 else None

    def offer(self, layers: list[Layer], preferred: Layer | None = None) -> None:
        """Chooses `preferred`, else what was chosen, else the first entry. Reports no change."""
        chosen = self.layer if preferred is None else preferred
        self.layers = [None, *layers] if self._none else list(layers)
        self.widget.blockSignals(True)
        self.widget.clear()
        self.widget.addItems([self._none if layer is None else layer.name for layer in self.layers])
        if chosen in self.layers:
            self.widget.setCurrentIndex(self.layers.index(chosen))
        self.widget.blockSignals(False)
