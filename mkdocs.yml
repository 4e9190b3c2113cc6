site_name: dpbandit
site_description: A simulator for differentially private contextual bandits
site_dir: build/site

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 2
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_source: false
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false  # one entry may describe several, as "epsilon, delta"

nav:
  - index.md
  - Guide:
      - guide/specs.md
      - guide/results.md
      - guide/sweeps.md
      - guide/agents.md
      - guide/environments.md
      - guide/feedback.md
      - guide/tables.md
      - guide/logs.md
      - guide/plugins.md
      - guide/compiled-agents.md
      - guide/optimizers.md
  - Methods:
      - dp-cfw: methods/dp-cfw.md
      - methods/rivals.md
      - methods/paper.md
  - Privacy:
      - privacy/model.md
      - privacy/audit.md
      - Proofs:
          - privacy/proofs/accounting.md
          - privacy/proofs/continual-release.md
          - Returning users: privacy/proofs/users.md
          - dp-cfw: privacy/proofs/dp-cfw.md
          - dp-fw: privacy/proofs/dp-fw.md
          - dp-hdb: privacy/proofs/dp-hdb.md
          - The opening: privacy/proofs/opening.md
          - batch-fw and fliphat: privacy/proofs/batch-rivals.md
          - dp-ucb: privacy/proofs/dp-ucb.md
          - ldp-sgd: privacy/proofs/ldp-sgd.md
          - Batch optimizers: privacy/proofs/batch-optimizers.md
  - Benchmarks:
      - benchmarks/regret.md
      - benchmarks/scoreboard.md
      - benchmarks/published.md
      - benchmarks/deployment.md
      - benchmarks/speed.md
      - benchmarks/optimisation-study.md
  - API reference:
      - api/dpbandit.md
      - api/optim.md
      - api/privacy.md
  - architecture.md
