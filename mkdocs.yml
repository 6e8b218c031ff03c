site_name: Tubula
site_dir: build/manual
use_directory_urls: false
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
exclude_docs: "*.py*"
# The site opens from a folder, and loads nothing from the network.
theme: {name: readthedocs, highlightjs: false}
markdown_extensions: [pymdownx.superfences]
hooks: [docs/reference.py]
extra_css: [tables.css]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            inherited_members: true
            show_if_no_docstring: true
            separate_signature: true
            show_attribute_values: false
            show_labels: false
            show_root_heading: true
            show_source: false

# docs/reference.py makes index.md, changelog.md and the reference.
nav:
  - index.md
  - Recipes:
      - recipes/masks.md
      - recipes/angiogram.md
      - recipes/flow.md
      - recipes/chest.md
      - recipes/liver.md
      - recipes/fundus.md
      - recipes/bronchoscopy.md
  - Guide:
      - results.md
      - formats.md
      - running.md
      - tools.md
      - models.md
      - python.md
  - Evidence:
      - methods.md
      - accuracy.md
      - benchmarks.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/cpp.md
  - The code:
      - development.md
      - changelog.md
