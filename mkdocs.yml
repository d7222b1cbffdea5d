site_name: headstart
docs_dir: site
site_dir: build

theme:
  name: material
  font: false # no request to a font host
  icon:
    logo: material/chart-timeline-variant
  features:
    - navigation.tabs
    - navigation.sections
    - navigation.top
    - content.code.copy
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: black
      accent: indigo
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      accent: indigo
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

plugins:
  - search:
      separator: '[\s\-,:;!?=\[\]()"/|{}]+|\.(?!\d)|&[lg]t;' # finds max_atoms in count("max_atoms")

markdown_extensions:
  - admonition
  - attr_list
  - footnotes
  - md_in_html
  - pymdownx.details
  - pymdownx.superfences
  - toc: { permalink: true }
  - headstart.report.extension:
      results: !ENV [HEADSTART_RESULTS, data/results.parquet]
      build: !!python/object/apply:time.time [] # keeps Zensical from reusing stale pages

nav:
  - QM9: index.md
  - QM9 results: results.md
  - wB97M-V: wb97mv/index.md
  - wB97M-V results: wb97mv/results.md
  - Manual:
      - manual/index.md
      - Run a study:
          - manual/own-data.md
          - manual/split.md
          - manual/baselines.md
          - manual/running.md
          - manual/clusters.md
      - Use the results:
          - manual/own-results.md
          - manual/python.md
          - manual/article.md
          - manual/verifying.md
          - manual/publishing.md
          - manual/manuscript.md
      - Look up:
          - manual/study-file.md
          - manual/reference.md
          - manual/models.md
          - manual/results-format.md
          - manual/performance.md
      - Extend:
          - manual/adding-a-model.md
          - manual/architecture.md
