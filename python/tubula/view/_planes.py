"""The radiologist's views. napari's own default would show a volume in LPS as its mirror image."""

from tubula.view._layers import Layer, Viewer

# The world's axes z, y and x in depth, vertically and horizontally.
PLANES = {"Axial": (0, 1, 2), "Coronal": (1, 0, 2), "Sagittal": (2, 0, 1)}


def unmirror(viewer: Viewer) -> None:
    """Turns the camera's axes to suit the order of the dimensions, however that was chosen."""
    order = tuple(viewer.dims.order) if viewer.dims.ndim == 3 else (0, 1, 2)
    vertical = "up" if order[1] == 0 else "down"
    cyclic = (order[1] - order[0]) % 3 == 1
    depth = "away" if cyclic == (vertical == "down") else "towards"
    viewer.scene.camera.orientation = (depth, vertical, "right")


def show_plane(viewer: Viewer, name: str) -> None:
    viewer.dims.ndisplay = 2
    if viewer.dims.ndim == 3:
        viewer.dims.order = PLANES[name]
    viewer.reset_view()


def bring_into_view(viewer: Viewer, layers: list[Layer]) -> None:
    """In 3D if the viewer is in 3D, unless they are pictures."""
    if all(layer.ndim == 2 for layer in layers):
        viewer.dims.ndisplay = 2
        viewer.dims.order = tuple(range(viewer.dims.ndim))
    # napari fails to fit layers that have fewer axes than others.
    fits = all(layer.ndim == viewer.dims.ndim for layer in layers)
    viewer.fit_to_view(layers=layers if fits else None)
