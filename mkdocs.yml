site_name: Comity
site_dir: build/site
use_directory_urls: false  # So that the pages open from a folder, without a server.
strict: true
theme:
  name: mkdocs
  highlightjs: false  # It would be loaded from the network.
hooks: [docs/hooks.py]
exclude_docs: |
  /hooks.py
  __pycache__/
not_in_nav: /repository/
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
nav:
  - Home: index.md
  - Tutorials:
      - tutorials/developers.md
      - tutorials/moderators.md
      - tutorials/admins.md
      - tutorials/researchers.md
      - tutorials/first-corpus.md
      - tutorials/analysts.md
  - How-to guides:
      - how-to/install.md
      - how-to/detecting.md
      - how-to/tuning.md
      - how-to/images.md
      - how-to/scale.md
      - how-to/serving.md
      - how-to/perspective.md
      - how-to/adapting.md
      - how-to/training.md
      - how-to/experiments.md
      - how-to/audit.md
      - how-to/corpus.md
      - how-to/annotation.md
      - how-to/lexicons.md
      - how-to/simulation.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/files.md
      - reference/exports.md
      - reference/columns.md
      - reference/store.md
      - reference/connections.md
      - reference/models.md
      - reference/kinds.md
      - reference/neural.md
      - reference/llm.md
      - reference/features.md
      - reference/benchmarks.md
  - Explanation:
      - explanation/architecture.md
