site_name: covary
site_description: Dimension reduction, clustering, classification and tours
use_directory_urls: false  # So that the built site opens from the disk.
hooks: [docs/site/pages.py]
exclude_docs: |
  /site/
  /examples/
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            extensions: [docs/site/docstrings.py]
            filters: ["!^_", "!_request$", "!^get_metadata_routing$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
markdown_extensions: [{toc: {permalink: true}}]
validation: {anchors: warn, omitted_files: warn}
not_in_nav: /source/
nav:
  - Home: index.md
  - choosing.md
  - See: [explore.md, tours.md]
  - Reduce: [pca.md, factor-models.md, cca.md, curves.md, maps.md]
  - Cluster: [kmeans.md, mixtures.md, kmedoids.md, hierarchy.md]
  - Classify: [lda.md, classifiers.md]
  - Prepare data: [using.md, pipelines.md, distances.md]
  - scikit-learn.md
  - Scale and serve: [dask.md, deploying.md, cpp.md, model-file.md]
  - performance.md
  - architecture.md
