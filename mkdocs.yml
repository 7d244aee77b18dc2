site_name: ankle-mpc
site_description: Model predictive torque control for powered ankle prostheses
theme:
  name: readthedocs
  highlightjs: false
nav:
  - Getting started: index.md
  - From your leg to a first walk: own-leg.md
  - How it works: concepts.md
  - Gait and references: gait.md
  - Device: device.md
  - Data: data.md
  - Models: models.md
  - The paper's study: study.md
  - Optimizers: optimizers.md
  - Safety: safety.md
  - Hardware: hardware.md
  - Watching a run: watching.md
  - Exporting to C: export.md
  - Simulation: simulation.md
  - Results: results.md
  - Performance: performance.md
  - Glossary: glossary.md
  - API reference: api.md
  - Contributing: contributing.md
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_root_heading: true
            show_bases: false
            merge_init_into_class: true
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
              warnings: false
