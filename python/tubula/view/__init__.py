"""The napari plugin. `tubula view SCAN` opens it; in a running napari it is under Plugins, Tubula."""
