# The manual as a site. `make docs` builds it, and CONTRIBUTING.md says how to write for it.
site_name: evtok
site_description: Raw event tables in; a tokenizer, a dataset of histories and batches out
site_dir: build/site
use_directory_urls: false # So that the pages also open from a disk.

nav:
  - Home: index.md
  - install.md
  - tutorial.md
  - Guides:
      - By kind of data:
          - guides/payments.md
          - guides/health-records.md
          - guides/recommenders.md
          - repository/examples/README.md
      - By task:
          - guides/evaluation.md
          - guides/many-gpus.md
          - guides/serving.md
          - guides/updating.md
          - guides/clusters.md
          - guides/gpu.md
      - From other tools:
          - guides/from-fastpragma.md
          - guides/from-dbtoken.md
          - guides/from-retail-events.md
          - guides/from-bucket.md
  - Reference:
      - Describing your data:
          - reference/spec.md
          - reference/init.md
          - reference/data.md
          - reference/types.md
          - reference/shaping.md
      - Tokens:
          - reference/schemes.md
          - reference/stream.md
          - reference/codes.md
          - reference/features.md
          - reference/bpe.md
          - reference/privacy.md
      - Training and predicting:
          - reference/batches.md
          - reference/leaks.md
          - reference/as-of.md
          - reference/transformers.md
          - reference/generation.md
          - reference/serving.md
          - reference/bucket.md
      - Datasets:
          - reference/updating.md
          - reference/storage.md
          - reference/cluster.md
          - reference/formats.md
      - Interfaces:
          - reference/command.md
          - reference/python.md
          - reference/python-api.md
          - reference/c.md
          - reference/c-api.md
  - Contributing:
      - repository/CONTRIBUTING.md
      - contributing/architecture.md
      - contributing/glossary.md
      - contributing/new-scheme.md
      - contributing/new-reader.md
  - performance.md
  - Changelog: repository/CHANGELOG.md

# scripts/docs/repository.py adds the files that pages link to.
not_in_nav: |
  /repository/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The site loads nothing from other hosts.
  favicon: assets/icon.svg
  logo: assets/icon.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - navigation.top
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: indigo
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: indigo
      toggle: {icon: material/weather-sunny, name: Switch to light}

extra:
  generator: false
extra_css: [assets/site.css]

markdown_extensions:
  - pymdownx.highlight:
      default_lang: sh # Commands are indented blocks, which name no language.
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 4
      # The anchors that GitHub gives, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

hooks:
  - scripts/docs/repository.py
  - scripts/docs/tables.py
  - scripts/docs/api.py

plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # Read the source, so that no extension need be compiled.
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            filters: ["!^_(?!_(len|iter|next|eq|enter|exit|call|getitem)__$)"]
            heading_level: 3
            inherited_members: true
            line_length: 88
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
